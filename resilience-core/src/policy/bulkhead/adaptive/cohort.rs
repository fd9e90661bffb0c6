//! Tells how the calls that began at about one moment have fared, with counts alone.
//!
//! A queue delays nearly every call, which a heavy tail or a few slow reports do not. So a cohort is
//! judged by its quickest quarter. Answers in the order of their arrival would not do: after any
//! slowdown they seem to take ever longer, only because the quick ones come first.

use super::baseline::Baseline;
use super::ending::Ending;
use crate::util::clock::Nanos;

/// Fewer calls prove nothing.
const FEWEST: u32 = 16;
/// One call in so many speaks for all.
const SHARE: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    InTime,
    /// Its quickest quarter took this long.
    Late(Nanos),
    /// Half of it waited in vain.
    Lost,
    /// Its callers withdrew too many.
    Unknown,
}

/// Its members are the first [`FEWEST`] calls. Later ones can only show that calls are in time again.
#[derive(Debug, Default)]
pub(super) struct Cohort {
    /// Its calls began after this.
    after: Nanos,
    /// When its last member began.
    complete: Option<Nanos>,
    calls: u32,
    in_time: u32,
    members: u32,
    ended: u32,
    answered: u32,
    lost: u32,
    slowest_answer: Nanos,
    /// Of members and later calls alike, leaving out those that never went near a queue.
    quickest_answer: Option<Nanos>,
}

impl Cohort {
    pub(super) fn after(moment: Nanos) -> Self {
        Self { after: moment, ..Self::default() }
    }

    pub(super) fn join(&mut self, began: Nanos) {
        self.calls = self.calls.saturating_add(u32::from(began > self.after));
        if self.has_member(began) {
            self.members = self.members.saturating_add(1);
            self.complete = self.complete.or((self.members >= FEWEST).then_some(began));
        }
    }

    pub(super) fn end(&mut self, began: Nanos, took: Nanos, ending: Ending, baseline: &Baseline) {
        if began <= self.after {
            return;
        }
        if took <= baseline.late() && ending != Ending::Lost {
            self.in_time += 1;
        }
        if took > baseline.target() && ending.is_answer() {
            self.quickest_answer = Some(self.quickest_answer.unwrap_or(took).min(took));
        }
        if self.has_member(began) {
            self.ended = self.ended.saturating_add(1);
            self.lost = self.lost.saturating_add(u32::from(ending == Ending::Lost));
            if ending.is_answer() {
                self.answered += 1;
                self.slowest_answer = self.slowest_answer.max(took);
            }
        }
    }

    /// `None` while it is open.
    pub(super) fn fate(&self, late: Nanos) -> Option<Fate> {
        let members = self.members.max(FEWEST);
        if self.in_time >= self.calls.max(FEWEST) / SHARE {
            Some(Fate::InTime)
        } else if self.answered >= members / SHARE {
            let took = self.slowest_answer;
            Some(if took > late { Fate::Late(took) } else { Fate::InTime })
        } else if self.lost >= members / 2 {
            Some(Fate::Lost)
        } else {
            (self.ended >= members).then_some(Fate::Unknown)
        }
    }

    /// How long all its members have waited. An open one will turn out at least so slow.
    pub(super) fn waited(&self, now: Nanos) -> Nanos {
        self.complete.map_or(0, |complete| now.saturating_sub(complete))
    }

    pub(super) fn has_answer_within(&self, time: Nanos) -> bool {
        self.quickest_answer.is_some_and(|quickest| quickest <= time)
    }

    fn has_member(&self, began: Nanos) -> bool {
        began > self.after && self.complete.is_none_or(|complete| began <= complete)
    }
}
