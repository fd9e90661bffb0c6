//! A cohort is the calls that began at about one moment. This counts how they have ended.
//!
//! A queue delays nearly every call, which a heavy tail or a few slow reports do not. So a cohort is
//! judged by its fastest quarter. Answers in the order of their arrival would not do: after any
//! slowdown they seem to take ever longer, only because the fast ones come first.

use super::signal::LoadSignal;
use super::tuning::{FASTEST_SHARE, FEWEST_CALLS};
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CohortResult {
    InTime,
    /// Its fastest quarter took this long.
    Late(Nanos),
    /// Half of it waited in vain.
    Lost,
    /// Its callers withdrew too many.
    Unknown,
}

/// Its members are the first [`FEWEST_CALLS`] calls. Later calls count only for the fastest answer.
#[derive(Debug, Default)]
pub(super) struct Cohort {
    /// Its calls began after this.
    after: Nanos,
    /// When its last member began.
    complete: Option<Nanos>,
    members: u32,
    ended: u32,
    answered: u32,
    lost: u32,
    slowest_answer: Nanos,
    /// Of members and later calls alike.
    fastest_answer: Option<Nanos>,
}

impl Cohort {
    pub(super) fn after(moment: Nanos) -> Self {
        Self { after: moment, ..Self::default() }
    }

    pub(super) fn join(&mut self, began: Nanos) {
        if self.has_member(began) {
            self.members = self.members.saturating_add(1);
            self.complete = self.complete.or((self.members >= FEWEST_CALLS).then_some(began));
        }
    }

    pub(super) fn end(&mut self, began: Nanos, took: Nanos, signal: LoadSignal) {
        if began <= self.after {
            return;
        }
        if signal.is_answer() {
            self.fastest_answer = Some(self.fastest_answer.unwrap_or(took).min(took));
        }
        if self.has_member(began) {
            self.ended = self.ended.saturating_add(1);
            self.lost = self.lost.saturating_add(u32::from(signal == LoadSignal::Lost));
            if signal.is_answer() {
                self.answered += 1;
                self.slowest_answer = self.slowest_answer.max(took);
            }
        }
    }

    /// `None` until enough of its calls have ended.
    pub(super) fn result(&self, late: Nanos) -> Option<CohortResult> {
        let members = self.members.max(FEWEST_CALLS);
        if self.answered >= members / FASTEST_SHARE {
            let took = self.slowest_answer;
            Some(if took > late { CohortResult::Late(took) } else { CohortResult::InTime })
        } else if self.lost >= members / 2 {
            Some(CohortResult::Lost)
        } else {
            (self.ended >= members).then_some(CohortResult::Unknown)
        }
    }

    /// How long all its members have waited. An open one will turn out at least so slow.
    pub(super) fn waited(&self, now: Nanos) -> Nanos {
        self.complete.map_or(0, |complete| now.saturating_sub(complete))
    }

    pub(super) fn has_answer_within(&self, time: Nanos) -> bool {
        self.fastest_answer.is_some_and(|fastest| fastest <= time)
    }

    fn has_member(&self, began: Nanos) -> bool {
        began > self.after && self.complete.is_none_or(|complete| began <= complete)
    }
}

#[cfg(test)]
mod tests {
    use super::LoadSignal::{Lost, Served, Withdrawn};
    use super::{Cohort, CohortResult, LoadSignal};

    /// Sixteen calls begin, and some of them end. A call is late after 100.
    fn result(ends: &[(u32, u64, LoadSignal)]) -> Option<CohortResult> {
        let mut cohort = Cohort::after(0);
        (0..16).for_each(|_| cohort.join(1));
        for &(calls, took, signal) in ends {
            (0..calls).for_each(|_| cohort.end(1, took, signal));
        }
        cohort.result(100)
    }

    #[test]
    fn the_fastest_quarter_decides() {
        assert_eq!(result(&[(3, 10, Served)]), None);
        assert_eq!(result(&[(4, 10, Served), (12, 500, Lost)]), Some(CohortResult::InTime));
        assert_eq!(result(&[(3, 10, Served), (1, 500, Served)]), Some(CohortResult::Late(500)));
    }

    #[test]
    fn without_answers_it_is_lost_or_says_nothing() {
        assert_eq!(result(&[(8, 500, Lost)]), Some(CohortResult::Lost));
        assert_eq!(result(&[(9, 5, Withdrawn), (7, 500, Lost)]), Some(CohortResult::Unknown));
    }
}
