//! The bulkhead as a gate.

use std::mem;
use std::ops::Deref;
use std::task::Waker;

use tokio::time::Instant;

use super::adaptive::TimedCall;
use super::pool::Pool;
use super::queue::{Claim, Ticket};
use super::sampling::TimedStream;
use super::tenants::{Permit, Tenant};
use crate::algorithm::waiters::Wait;
use crate::call::context::{self, Priority};
use crate::call::gate::{Gate, Gated, Lender, Sample, Watch};
use crate::observe::reporter::trace::Queue;

#[repr(C)]
pub struct BulkheadGate<P> {
    pool: P,
    tenant: Tenant,
    // The small fields lie side by side, so that one store sets them all.
    /// Present while the pool is timing its stream.
    stream: Option<TimedStream>,
    /// Present while the pool is timing it.
    timed: Option<TimedCall>,
    /// `None` for the priority of the context, which is read only if the call finds no free permit.
    priority: Option<Priority>,
    role: Role,
    standing: Standing,
}

#[derive(Clone, Copy)]
enum Standing {
    Outside,
    /// It has found no free permit. It has a ticket while it is in the queue.
    Waiting(Option<Ticket>),
    Holding(Permit),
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
        BulkheadGate {
            pool,
            tenant: Tenant::NONE,
            priority: None,
            standing: Standing::Outside,
            timed: None,
            stream: None,
            role: Role::Alone,
        }
    }
}

impl<P> BulkheadGate<P> {
    /// The gate of a call with this priority and tenant.
    #[inline]
    #[must_use]
    pub fn ranked(self, priority: Option<Priority>, tenant: Tenant) -> Self {
        Self { tenant, priority, ..self }
    }

    #[inline]
    fn take_permit(&mut self) -> Option<Permit> {
        let Standing::Holding(permit) = self.standing else { return None };
        self.standing = Standing::Outside;
        Some(permit)
    }
}

impl<P: Clone> BulkheadGate<P> {
    /// Leaves it to the caller to release the permit, if it holds one.
    #[allow(dead_code, reason = "only a layer's response body outlives its permit")]
    pub(crate) fn disown_permit(&mut self) -> Option<(P, Permit)> {
        self.take_permit().map(|permit| (self.pool.clone(), permit))
    }
}

impl<P: Deref<Target = Pool>> BulkheadGate<P> {
    #[inline]
    fn has_permit(&self) -> bool {
        matches!(self.standing, Standing::Holding(_))
    }

    /// Its stream, if it has one, no longer needs the permit.
    #[inline]
    pub(crate) fn end_stream(&mut self) {
        if let Some(stream) = self.stream.take() {
            self.pool.learn_from_stream(stream);
        }
    }

    #[cold]
    fn leave_queue(&mut self) {
        if let Standing::Waiting(Some(ticket)) = mem::replace(&mut self.standing, Standing::Outside)
        {
            self.pool.leave(ticket, self.tenant);
        }
    }

    /// Takes a lent permit, if there is one, and leaves the queue.
    fn accept(&mut self, loan: u64) {
        if loan != 0 {
            self.release();
            self.standing = Standing::Holding(Permit(loan));
        }
    }
}

impl<P: Deref<Target = Pool>> Gate for BulkheadGate<P> {
    #[inline]
    fn try_acquire(&mut self, _: bool) -> bool {
        if matches!(self.standing, Standing::Outside) {
            // Before the atomic step, the compiler still knows that most calls have no tenant.
            let (pool, tenant) = (&*self.pool, self.tenant);
            let permit = pool.try_take().then(|| pool.assign(tenant));
            self.standing = permit.map_or(Standing::Waiting(None), Standing::Holding);
        }
        self.has_permit()
    }

    fn wait(&mut self, _: bool, waker: Option<&Waker>) -> Wait {
        if matches!(self.standing, Standing::Outside) {
            self.standing = Standing::Waiting(None);
        }
        let Standing::Waiting(place) = &mut self.standing else { return Wait::Admitted };
        let priority = self.priority.unwrap_or_else(context::priority);
        let Some(waker) = waker else { return Wait::Refused(self.pool.refuse(priority)) };
        let claim = Claim { tenant: self.tenant, priority, must_wait: self.role != Role::Alone };
        let wait = self.pool.wait(place, claim, waker);
        if matches!(wait, Wait::Admitted) {
            self.standing = Standing::Holding(Permit::without_slot(self.tenant));
        }
        wait
    }

    #[inline]
    fn release(&mut self) {
        if let Some(permit) = self.take_permit() {
            self.pool.release(permit);
        } else {
            self.leave_queue();
        }
    }

    #[inline]
    fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {
        if !self.pool.try_overlook() {
            self.timed = Some(self.pool.watch(started, watch == Watch::Never));
        }
    }

    #[inline]
    fn try_succeed(&mut self) -> bool {
        self.timed.is_none()
    }

    #[inline]
    fn record(&mut self, sample: &Sample<'_>) {
        if let Some(started) = sample.started
            && let Some(call) = self.timed.take()
        {
            self.pool.learn(call, started, sample.outcome);
        }
        self.end_stream();
    }

    fn open_stream(&mut self, sample: &Sample<'_>) {
        if let Some((started, call)) = sample.started.zip(self.timed.take()) {
            self.pool.learn_from_opening(call, started);
        }
        self.stream = self.pool.watch_stream(sample.started);
    }

    fn is_strained(&self) -> bool {
        self.pool.is_limiting()
    }

    fn key(&self) -> Option<&str> {
        self.pool.key.as_deref()
    }

    fn queue(&self) -> Option<Queue<'_>> {
        matches!(self.standing, Standing::Waiting(_)).then(|| (&*self.pool.reporter, self.key()))
    }
}

/// The loan is the permit itself, which stays counted for the tenant that took it.
impl<P: Deref<Target = Pool>> Lender for BulkheadGate<P> {
    fn instance(&self) -> usize {
        std::ptr::from_ref(&*self.pool).addr()
    }

    fn lend(&mut self) -> u64 {
        self.take_permit().map_or(0, |permit| permit.0)
    }

    fn borrow(&mut self, from: &mut u64) {
        if !self.has_permit() {
            self.accept(mem::take(from));
            self.role = if self.has_permit() { Role::Borrower } else { Role::Sibling };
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
        let Permit(mut loan) = self.pool.assign(self.tenant);
        self.borrow(&mut loan);
    }

    fn is_guest(&self) -> bool {
        self.role == Role::Guest
    }

    /// The stream is running already, so it is not refused.
    fn stand_alone(&mut self, own: &mut u64) {
        self.pool.take_beyond_limit();
        (self.role, *own) = (Role::Alone, self.pool.assign(self.tenant).0);
    }

    fn take_back(&mut self, own: u64) {
        self.accept(own);
        self.role = Role::Alone;
    }
}
