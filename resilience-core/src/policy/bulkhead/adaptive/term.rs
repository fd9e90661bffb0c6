//! The term of a server's limit.
//!
//! A client can make its own requests behave like a queue. The limit that follows could keep out the
//! other clients, whose answers would refute it. So after each term comes a short *opening*, in which
//! all requests are let in. The limit then comes back at once, because the queue would grow for as
//! long as it waited for their answers. It expires if one of them is in time.

use std::ops::Range;

use super::algorithm::Reason;
use super::tuning::{SERVER_PROOF, SERVER_TERM};
use crate::util::clock::Nanos;

#[derive(Debug)]
pub(super) struct Term {
    ends: Nanos,
    /// The latest opening, less its first fifth, in which a queue has yet to build up.
    opening: Range<Nanos>,
    is_open: bool,
    is_refuted: bool,
}

impl Term {
    pub(super) const ENDLESS: Self =
        Self { ends: Nanos::MAX, opening: 0..0, is_open: false, is_refuted: false };

    pub(super) fn starting_at(now: Nanos) -> Self {
        Self { ends: now.saturating_add(SERVER_TERM), ..Self::ENDLESS }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) fn is_refuted(&self) -> bool {
        self.is_refuted
    }

    pub(super) fn record_answer_in_time(&mut self, began: Nanos) {
        self.is_refuted |= self.opening.contains(&began);
    }

    /// Begins or ends an opening, if it is time to.
    pub(super) fn review(&mut self, now: Nanos) -> Option<Reason> {
        if now >= self.ends {
            let opening = now + SERVER_PROOF / 5..now + SERVER_PROOF;
            *self = Self { opening, is_open: true, ..Self::starting_at(now) };
            return Some(Reason::Opened);
        }
        (self.is_open && now >= self.opening.end).then(|| {
            self.is_open = false;
            Reason::Renewed
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Reason, SERVER_PROOF, SERVER_TERM, Term};

    #[test]
    fn only_an_answer_to_a_request_from_the_opening_refutes_it() {
        let (mut term, closes) = (Term::starting_at(0), SERVER_TERM + SERVER_PROOF);
        let reasons = [SERVER_TERM - 1, SERVER_TERM, closes - 1, closes].map(|at| term.review(at));
        assert_eq!(reasons, [None, Some(Reason::Opened), None, Some(Reason::Renewed)]);

        let is_refuted = [SERVER_TERM, closes, closes - 1].map(|began| {
            term.record_answer_in_time(began);
            term.is_refuted()
        });
        assert_eq!(is_refuted, [false, false, true]);
    }
}
