//! The proof that a server needs before it believes in any harm: a run of late answers.
//!
//! One client can send any share of the requests, and hold them open or abandon them. So only an
//! answer counts here, and one answer in time ends the run.

use super::tuning::FEWEST_CALLS;
use crate::util::clock::Nanos;

/// The present run of late answers.
#[derive(Debug, Default)]
pub(super) struct LateAnswers {
    count: u32,
    first: Nanos,
}

impl LateAnswers {
    pub(super) fn record(&mut self, took: Nanos, late: Nanos, now: Nanos) {
        if self.is_empty() {
            self.first = now;
        }
        self.count = if took > late { self.count.saturating_add(1) } else { 0 };
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The run must last long enough for another client's request to be answered in time.
    pub(super) fn are_proof(&self, late: Nanos, now: Nanos) -> bool {
        self.count >= FEWEST_CALLS && now.saturating_sub(self.first) >= late
    }
}

#[cfg(test)]
mod tests {
    use super::LateAnswers;

    #[test]
    fn a_run_is_proof_only_once_others_have_had_time_to_end_it() {
        let mut answers = LateAnswers::default();
        (0..1000).for_each(|_| answers.record(300, 250, 1000));
        assert_eq!([1249, 1250].map(|now| answers.are_proof(250, now)), [false, true]);

        answers.record(250, 250, 1250);
        answers.record(300, 250, 1250);
        assert!(!answers.are_proof(250, 2000));
    }
}
