//! The term of a server's limit.
//!
//! A client can make its own requests behave like a queue. The limit that follows could keep out the
//! other clients, whose answers would refute it. So a server's limit holds only for a term. Then all
//! requests are let in, and only a run of late answers begins the next term.

use super::algorithm::Reason;
use super::tuning::{SERVER_PROOF, SERVER_TERM};
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Until(Nanos),
    /// `late_since` is when the present run of late answers began.
    Over {
        late_since: Option<Nanos>,
    },
}

impl Term {
    pub(super) const ENDLESS: Self = Self::Until(Nanos::MAX);

    pub(super) fn starting_at(now: Nanos) -> Self {
        Self::Until(now.saturating_add(SERVER_TERM))
    }

    pub(super) fn is_over(self) -> bool {
        matches!(self, Self::Over { .. })
    }

    pub(super) fn record_answer(&mut self, is_late: bool, now: Nanos) {
        if let Self::Over { late_since } = self {
            *late_since = is_late.then(|| late_since.unwrap_or(now));
        }
    }

    /// Ends the term or begins the next, if it is time to.
    pub(super) fn review(&mut self, now: Nanos) -> Option<Reason> {
        let reason;
        (*self, reason) = match *self {
            Self::Until(end) if now >= end => (Self::Over { late_since: None }, Reason::Expired),
            Self::Over { late_since: Some(since) } if now.saturating_sub(since) >= SERVER_PROOF => {
                (Self::starting_at(now), Reason::Renewed)
            }
            _ => return None,
        };
        Some(reason)
    }
}

#[cfg(test)]
mod tests {
    use super::{Reason, SERVER_PROOF, SERVER_TERM, Term};

    #[test]
    fn only_an_unbroken_run_of_late_answers_after_the_term_renews_it() {
        let mut term = Term::starting_at(0);
        term.record_answer(true, 0);
        assert_eq!(term.review(SERVER_TERM - 1), None);
        assert_eq!(term.review(SERVER_TERM), Some(Reason::Expired));

        for (is_late, after) in [(true, 1), (false, 2), (true, 3), (true, 4)] {
            term.record_answer(is_late, SERVER_TERM + after);
        }
        assert_eq!(term.review(SERVER_TERM + SERVER_PROOF + 2), None);
        assert_eq!(term.review(SERVER_TERM + SERVER_PROOF + 3), Some(Reason::Renewed));
    }
}
