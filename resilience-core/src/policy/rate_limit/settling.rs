//! The gate of a rate limit with `settle`, which corrects an attempt's cost when the attempt ends.
//!
//! Under one `impl` block the innermost calls count. A sibling gives the borrowed tokens that it has not
//! used back to its caller's loan, and that caller is charged only for what is gone from its loan.

use std::ops::Deref;
use std::task::Waker;

use super::gate::{RateLimitGate, rate_limits};
use super::limiter::Limiter;
use crate::algorithm::waiters::Wait;
use crate::call::gate::{Gate, Lender, Sample};
use crate::observe::reporter::trace::Queue;
use crate::util::clock::Nanos;

pub struct SettlingGate<P> {
    gate: RateLimitGate<P>,
    /// Its place among the function's rate limits. `None` if only others of them have `settle`.
    position: Option<usize>,
    /// From the start of the body until the release.
    charge: Option<Charge>,
}

/// What a running attempt has paid.
struct Charge {
    time: Nanos,
    /// The tokens that it has spent itself, at that time.
    spent: u64,
    /// The tokens that its caller has spent for it.
    borrowed: u64,
    /// The true cost, as far as it is known.
    used: u64,
}

/// [`rate_limits`] for a function with `settle`. `settles` says which of the limits have it.
pub fn settling<P: Deref<Target = Limiter>, const N: usize>(
    limits: [(P, u64); N],
    settles: [bool; N],
) -> [SettlingGate<P>; N] {
    let names = limits.each_ref().map(|(limiter, _)| limiter.name());
    rate_limits(limits).map(|gate| {
        let position = (0..N).find(|&at| settles[at] && names[at] == gate.limiter.name());
        SettlingGate { gate, position, charge: None }
    })
}

impl<P> SettlingGate<P> {
    fn charge_for(&mut self, used: u64) {
        if let (Some(charge), Some(_)) = (&mut self.charge, self.position) {
            charge.used = used;
        }
    }
}

/// It only ever holds its tokens, so that it learns their date when the body starts.
impl<P: Deref<Target = Limiter>> Gate for SettlingGate<P> {
    fn try_acquire(&mut self, _: bool) -> bool {
        self.gate.try_acquire(false)
    }

    fn wait(&mut self, _: bool, waker: Option<&Waker>) -> Wait {
        self.gate.wait(false, waker)
    }

    fn start(&mut self) {
        let RateLimitGate { cost, borrowed, .. } = self.gate;
        let time = self.gate.start_dated();
        self.charge = Some(Charge { time, spent: cost - borrowed, borrowed, used: cost });
    }

    fn settle(&mut self, position: usize, used: u32) {
        if self.position == Some(position) {
            self.charge_for(used.into());
        }
    }

    fn record(&mut self, sample: &Sample<'_>) {
        if sample.remarks.had_no_effect {
            self.charge_for(0);
        }
    }

    fn release(&mut self) {
        if let Some(Charge { time, spent, borrowed, used }) = self.charge.take()
            && let used = used.saturating_sub(borrowed)
            && used != spent
        {
            self.gate.limiter.update(|schedule, now| schedule.settle(spent, time, used, now));
        }
        self.gate.release();
    }

    fn key(&self) -> Option<&str> {
        self.gate.key()
    }

    fn queue(&self) -> Option<Queue<'_>> {
        self.gate.queue()
    }
}

impl<P: Deref<Target = Limiter>> Lender for SettlingGate<P> {
    fn instance(&self) -> usize {
        self.gate.instance()
    }

    fn lend(&mut self) -> u64 {
        self.gate.lend()
    }

    fn borrow(&mut self, from: &mut u64) {
        self.gate.borrow(from);
    }

    fn has_reserved(&self) -> bool {
        self.gate.has_reserved()
    }

    fn note_siblings(&mut self, left: u64) {
        self.charge_for(self.gate.cost.saturating_sub(left));
    }

    fn repay(&mut self, own: &mut u64, to: &mut u64) {
        self.gate.repay(own, to);
        *to += self.charge.as_ref().map_or(0, |it| it.borrowed.saturating_sub(it.used));
    }
}
