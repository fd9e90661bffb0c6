//! Calls inside calls under one `impl` block, where the innermost calls count.
//!
//! Each call passes the block's gates by itself. To keep that from costing twice, or from waiting for
//! its own caller, a call lends what it holds to its *siblings*: the calls of the block that it makes.
//! A loan is moved and never copied, so no permit is lost or used twice, whatever is dropped first.

use std::mem;
use std::ptr;
use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use super::context::held::{self, Held, HeldId};
use super::gate::{Fault, Gate, Lender, Sample, Watch};
use super::loan_waiter::{self, LoanWaiter};
use crate::algorithm::waiters::Wait;
use crate::observe::event::GiveUp;
use crate::observe::reporter::trace::Queue;
use crate::outcome::OutcomeKind;
use crate::util::clock;

/// How long a call keeps its tokens while it waits for a permit. The calls that hold the permits may
/// need those tokens for their siblings. A sibling keeps none, as nothing limits its wait.
const RESERVATION: Duration = Duration::from_secs(1);

/// A gate of a method in a guarded `impl` block.
pub struct Reentrant<G> {
    gate: G,
    /// What it shows to its siblings.
    held: Held,
    reserved_until: Option<Instant>,
    loan_waiter: Option<Box<LoanWaiter>>,
}

impl<G: Lender> Reentrant<G> {
    /// For a call under the block that this static declares.
    #[inline]
    pub fn under<Block>(block: &'static Block, gate: G) -> Self {
        let id = HeldId { block: ptr::from_ref(block).addr(), instance: gate.instance() };
        Self { gate, held: Held::new(id, 0), reserved_until: None, loan_waiter: None }
    }

    fn repay(&mut self) {
        let waiters = held::by_caller(self.held.id, |caller| {
            self.gate.repay(&mut self.held.loan, &mut caller.loan);
            caller.waiters.clone().filter(|_| caller.loan > 0)
        });
        if let Some(waiters) = waiters.flatten() {
            waiters.notify_one();
        }
    }
}

impl<G: Lender> Gate for Reentrant<G> {
    fn try_acquire(&mut self, is_last: bool) -> bool {
        held::by_caller(self.held.id, |caller| {
            caller.has_sibling = true;
            self.gate.borrow(&mut caller.loan);
        });
        self.gate.try_acquire(is_last)
    }

    fn wait(&mut self, is_last: bool, waker: Option<&Waker>) -> Wait {
        if !self.try_acquire(is_last)
            && self.loan_waiter.as_mut().is_some_and(|waiter| waiter.is_loan_lost())
        {
            self.gate.replace_loan();
            self.gate.try_acquire(is_last);
        }
        let wait = self.gate.wait(is_last, waker);
        let (&Wait::Until(until), Some(waker), true) = (&wait, waker, self.gate.awaits_loan())
        else {
            return wait;
        };
        let id = self.held.id;
        let waiter = self.loan_waiter.get_or_insert_with(|| Box::new(LoanWaiter::new(id)));
        waiter.register(waker);
        Wait::Until(until.min(waiter.next_check))
    }

    fn stand_by(&mut self) -> Option<Instant> {
        if !self.gate.has_reserved() {
            return None;
        }
        let until = *self.reserved_until.get_or_insert_with(|| clock::now() + RESERVATION);
        if clock::now() < until && held::by_caller(self.held.id, |_| ()).is_none() {
            return Some(until);
        }
        self.release();
        None
    }

    fn release(&mut self) {
        (self.loan_waiter, self.reserved_until) = (None, None);
        if self.held.has_sibling {
            self.gate.note_siblings(self.held.loan);
        }
        self.repay();
        self.gate.take_back(mem::take(&mut self.held.loan));
        self.gate.release();
    }

    fn start(&mut self) {
        self.loan_waiter = None;
        self.gate.start();
        self.held = Held::new(self.held.id, self.gate.lend());
    }

    fn resume(&mut self, started: &mut Option<Instant>) {
        if self.gate.is_guest() && held::by_caller(self.held.id, |_| ()).is_none() {
            self.gate.stand_alone(&mut self.held.loan);
        }
        self.gate.resume(started);
        // A guest has nothing to lend, so its siblings must find its caller.
        if !self.gate.is_guest() {
            self.held.push();
        }
    }

    fn suspend(&mut self) {
        if !self.gate.is_guest() {
            self.held.pop();
        }
        self.gate.suspend();
    }

    fn note_pending(&mut self, waker: &Waker) {
        if self.gate.is_borrower() {
            loan_waiter::note_borrower(self.held.id, Some(waker.clone()));
        }
    }

    fn settle(&mut self, position: usize, used: u32) {
        self.gate.settle(position, used);
    }

    fn try_succeed(&mut self) -> bool {
        !self.held.has_sibling && self.gate.try_succeed()
    }

    /// A call that has had a sibling adds only a failure that no sibling has recorded.
    fn record(&mut self, sample: &Sample<'_>) {
        let outcome = sample.outcome;
        held::by_caller(self.held.id, |caller| {
            caller.has_sibling = true;
            // The caller will most likely pass a refusal on, which is no failure of the dependency.
            caller.has_failed_sibling |= outcome.is_failure() || outcome == OutcomeKind::Refused;
        });
        let counts =
            !self.held.has_sibling || outcome.is_failure() && !self.held.has_failed_sibling;
        self.gate.record(&Sample {
            outcome: if counts { outcome } else { OutcomeKind::Refused },
            ..*sample
        });
    }

    fn open_stream(&mut self, sample: &Sample<'_>) {
        self.gate.open_stream(sample);
        self.repay();
    }

    fn note_first_item(&mut self) {
        if !self.held.has_sibling {
            self.gate.note_first_item();
        }
    }

    fn forbids_retry(&self, delay: Duration) -> Option<GiveUp> {
        let is_done = self.held.has_sibling && self.gate.leaves_retry_to_siblings();
        is_done.then_some(GiveUp::Excluded).or_else(|| self.gate.forbids_retry(delay))
    }

    fn fault(&self, can_wait: bool) -> Option<Fault> {
        self.gate.fault(can_wait)
    }

    fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {
        self.gate.watch(started, watch);
    }

    fn can_refuse(&self) -> bool {
        self.gate.can_refuse()
    }

    fn is_critical(&self) -> bool {
        self.gate.is_critical()
    }

    fn is_strained(&self) -> bool {
        self.gate.is_strained()
    }

    fn key(&self) -> Option<&str> {
        self.gate.key()
    }

    fn queue(&self) -> Option<Queue<'_>> {
        self.gate.queue()
    }
}

/// Stands for a block's retry among a method's gates. Each sibling is retried by itself, so repeating
/// its caller would repeat the siblings that have succeeded.
pub struct BlockRetry {
    /// False if the method has a retry of its own, which does repeat it.
    pub is_inherited: bool,
}

impl Gate for BlockRetry {
    fn try_acquire(&mut self, _: bool) -> bool {
        true
    }

    fn wait(&mut self, _: bool, _: Option<&Waker>) -> Wait {
        Wait::Admitted
    }

    fn release(&mut self) {}

    fn can_refuse(&self) -> bool {
        false
    }
}

impl Lender for BlockRetry {
    fn instance(&self) -> usize {
        HeldId::BLOCK_RETRY
    }

    fn leaves_retry_to_siblings(&self) -> bool {
        self.is_inherited
    }
}
