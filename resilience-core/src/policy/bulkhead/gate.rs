//! The bulkhead as a gate.

use std::mem;
use std::ops::Deref;
use std::task::Waker;

use tokio::time::Instant;

use super::pool::Pool;
use crate::algorithm::waiters::{Place, Wait};
use crate::call::gate::{Gate, Gated, Lender, Sample, Watch};

#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct BulkheadGate<P> {
    pool: P,
    place: Place,
    /// It has found no free permit, and must queue.
    is_waiting: bool,
    has_permit: bool,
    /// Whether an adaptive limit is timing it.
    is_watched: bool,
    role: Role,
}

/// Its standing with a caller under the same `impl` block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Alone,
    /// It waits whatever the settings say, as its caller has been admitted and will lend it a permit.
    Sibling,
    Borrower,
    /// Its stream runs on the permit that it has given back.
    Guest,
}

impl Gated for Pool {
    type Gate<P: Deref<Target = Self>> = BulkheadGate<P>;

    #[inline]
    fn gate<P: Deref<Target = Self>>(pool: P) -> BulkheadGate<P> {
        let place = Place::default();
        BulkheadGate {
            pool,
            place,
            is_waiting: false,
            has_permit: false,
            is_watched: false,
            role: Role::Alone,
        }
    }
}

impl<P: Clone> BulkheadGate<P> {
    /// Leaves it to the caller to release the permit, if it holds one.
    #[allow(dead_code, reason = "only a layer's response body outlives its permit")]
    pub(crate) fn disown_permit(&mut self) -> Option<P> {
        mem::take(&mut self.has_permit).then(|| self.pool.clone())
    }
}

impl<P: Deref<Target = Pool>> BulkheadGate<P> {
    #[inline]
    fn stop_waiting(&mut self) {
        if mem::take(&mut self.is_waiting) {
            self.pool.leave(&mut self.place);
        }
    }
}

impl<P: Deref<Target = Pool>> Gate for BulkheadGate<P> {
    #[inline]
    fn try_acquire(&mut self, _: bool) -> bool {
        if self.has_permit {
            self.stop_waiting();
        } else if !self.is_waiting {
            self.has_permit = self.pool.try_take();
            self.is_waiting = !self.has_permit;
        }
        self.has_permit
    }

    fn wait(&mut self, _: bool, waker: Option<&Waker>) -> Wait {
        if self.has_permit {
            return Wait::Admitted;
        }
        let Some(waker) = waker else { return Wait::Refused(self.pool.refuse()) };
        let wait = self.pool.wait(&mut self.place, waker, self.role != Role::Alone);
        if matches!(wait, Wait::Admitted) {
            (self.has_permit, self.is_waiting) = (true, false);
        }
        wait
    }

    #[inline]
    fn release(&mut self) {
        self.stop_waiting();
        if mem::take(&mut self.has_permit) {
            self.pool.release();
        }
    }

    #[inline]
    fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {
        if !self.pool.try_overlook() {
            self.is_watched = true;
            self.pool.watch(started, watch == Watch::Never);
        }
    }

    #[inline]
    fn try_succeed(&mut self) -> bool {
        !self.is_watched
    }

    #[inline]
    fn record(&mut self, sample: &Sample<'_>) {
        if let Some(started) = sample.started.filter(|_| mem::take(&mut self.is_watched)) {
            self.pool.learn(started, sample.outcome);
        }
    }

    fn is_strained(&self) -> bool {
        self.pool.is_limiting()
    }
}

/// The loan is the permit itself.
impl<P: Deref<Target = Pool>> Lender for BulkheadGate<P> {
    fn instance(&self) -> usize {
        std::ptr::from_ref(&*self.pool).addr()
    }

    fn lend(&mut self) -> u64 {
        mem::take(&mut self.has_permit).into()
    }

    fn borrow(&mut self, from: &mut u64) {
        if !self.has_permit {
            self.has_permit = mem::take(from) > 0;
            self.role = if self.has_permit { Role::Borrower } else { Role::Sibling };
        }
    }

    fn repay(&mut self, own: &mut u64, to: &mut u64) {
        if self.role == Role::Borrower && *to == 0 {
            *to = mem::take(own) + self.lend();
            self.role = Role::Guest;
        }
    }

    fn awaits_loan(&self) -> bool {
        self.role == Role::Sibling
    }

    fn is_borrower(&self) -> bool {
        self.role == Role::Borrower
    }

    fn replace_loan(&mut self) {
        self.pool.take_beyond_limit();
        self.borrow(&mut 1);
    }

    fn is_guest(&self) -> bool {
        self.role == Role::Guest
    }

    /// The stream is running already, so it is not refused.
    fn stand_alone(&mut self, own: &mut u64) {
        self.pool.take_beyond_limit();
        (self.role, *own) = (Role::Alone, 1);
    }

    fn take_back(&mut self, own: u64) {
        self.has_permit |= own > 0;
        self.role = Role::Alone;
    }
}
