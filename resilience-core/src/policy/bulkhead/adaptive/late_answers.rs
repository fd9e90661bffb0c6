//! What a server must see before it believes in any harm.
//!
//! One client can send any share of the requests, and hold them open or abandon them. So only an
//! answer counts here, and one that is in time clears all.

use crate::util::clock::Nanos;

/// Fewer prove nothing.
const FEWEST: u32 = 16;

/// Those in a row.
#[derive(Debug, Default)]
pub(super) struct LateAnswers {
    count: u32,
    first: Nanos,
    last: Nanos,
}

impl LateAnswers {
    pub(super) fn hear(&mut self, took: Nanos, late: Nanos, now: Nanos) {
        if took <= late || !self.are_recent(late, now) {
            self.count = 0;
        }
        if took > late {
            let first = if self.is_empty() { now } else { self.first };
            *self = Self { count: self.count.saturating_add(1), first, last: now };
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Other requests get their time from the first late answer.
    pub(super) fn are_proof(&self, late: Nanos, now: Nanos) -> bool {
        self.count >= FEWEST && now.saturating_sub(self.first) >= late && self.are_recent(late, now)
    }

    fn are_recent(&self, late: Nanos, now: Nanos) -> bool {
        now.saturating_sub(self.last) <= late.saturating_mul(4)
    }
}
