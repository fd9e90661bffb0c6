//! A limit while it is in force: when it ends, and what it does when no answers come.
//!
//! Calls that hang would hold every permit for ever. So in a stall they are *written off*: the limit
//! makes room above them for a few probes. That happens ever more rarely, as each probe that hangs
//! uses up one of `max` permits too.

use super::baseline::Baseline;
use super::ending::Ending;
use super::search::Search;
use super::watch::{Harm, Watch};
use crate::util::clock::{Nanos, SECOND};

const PROBES: u64 = 3;
const LONGEST_PAUSE: Nanos = 30 * SECOND;
/// On a server a limit must prove itself anew after this long, in case it keeps out the very
/// requests that would refute it.
const INBOUND_TERM: Nanos = 10 * SECOND;

#[derive(Debug)]
pub(super) struct Throttle {
    search: Search,
    cause: Harm,
    began: Nanos,
    last_held_back: Nanos,
    last_answer: Nanos,
    has_answer: bool,
    /// The longest that an answer has taken lately.
    slowest: Nanos,
    /// In a stall, when the next probes may start.
    next_probes: Option<Nanos>,
    written_off: WrittenOff,
}

/// Calls from before the limit may be untimed, and end unseen. So their number is found from that of
/// the later ones.
#[derive(Debug)]
struct WrittenOff {
    calls: u64,
    at: Nanos,
    running_since: u64,
}

impl Throttle {
    pub(super) fn begin(cause: Harm, now: Nanos) -> Self {
        let (enough, hung) = match cause {
            Harm::Queue(enough) => (enough, 0),
            Harm::Hang(hung) => (0, hung),
        };
        Self {
            search: Search::from(enough + PROBES, now),
            cause,
            began: now,
            last_held_back: now,
            last_answer: now,
            has_answer: false,
            slowest: 0,
            next_probes: None,
            written_off: WrittenOff { calls: hung, at: now, running_since: 0 },
        }
    }

    pub(super) fn limit(&self) -> u64 {
        let room = if self.next_probes.is_some() { PROBES } else { self.search.limit() };
        room.saturating_add(self.written_off.calls)
    }

    pub(super) fn hold_back(&mut self, now: Nanos) {
        self.last_held_back = now;
        self.search.hold_back();
    }

    pub(super) fn join(&mut self, began: Nanos) {
        self.written_off.running_since += u64::from(began > self.written_off.at);
    }

    pub(super) fn end(&mut self, began: Nanos, ending: Ending, now: Nanos) {
        let took = now.saturating_sub(began);
        let WrittenOff { at, running_since, .. } = &mut self.written_off;
        *running_since = running_since.saturating_sub(u64::from(began > *at));
        if ending.is_answer() {
            (self.last_answer, self.has_answer) = (now, true);
            self.slowest = took.max(self.slowest - self.slowest / 16);
            if self.next_probes.take().is_some() {
                // The stall may have been a long queue, which the old limit would bring back.
                self.search = Search::from(self.search.limit() / 2, now);
            }
        }
        if self.next_probes.is_none() {
            self.search.count(began, took, ending);
        }
    }

    pub(super) fn is_over(&self, baseline: &Baseline, is_inbound: bool, now: Nanos) -> bool {
        let is_calm = self.is_calm(baseline, now);
        match self.cause {
            // A pause in the traffic, such as an open breaker's, frees none of their permits.
            Harm::Hang(hung) if !is_inbound => {
                self.has_answer || is_calm && self.written_off.calls <= hung / 2
            }
            _ if is_inbound => {
                is_calm
                    || self.is_silent(baseline, now)
                    || now.saturating_sub(self.began) >= INBOUND_TERM
            }
            _ => is_calm,
        }
    }

    /// What follows when it [is over](Self::is_over). A server's may have ended while it was needed.
    pub(super) fn successor(&self, baseline: &Baseline, is_inbound: bool, now: Nanos) -> Watch {
        let is_cut_short = is_inbound && !self.is_calm(baseline, now);
        let until = if is_cut_short { now.saturating_add(INBOUND_TERM) } else { now };
        Watch::after_a_limit(now, self.slowest, until)
    }

    /// Whether `max` would do as well, with room to spare for a cut.
    pub(super) fn has_outgrown(&self, max: u64) -> bool {
        self.search.limit() > 2 * max
    }

    /// Moves the limit as far as the time and the calls so far allow.
    pub(super) fn review(
        &mut self,
        baseline: &mut Baseline,
        is_inbound: bool,
        in_flight: u64,
        now: Nanos,
    ) {
        if self.next_probes.map_or_else(|| self.is_silent(baseline, now), |next| now >= next) {
            let pause = (now.saturating_sub(self.last_answer) / 16).min(LONGEST_PAUSE);
            self.next_probes = Some(now.saturating_add(pause.max(baseline.late())));
            self.written_off = WrittenOff { calls: in_flight, at: now, running_since: 0 };
        }
        let WrittenOff { calls, running_since, .. } = &mut self.written_off;
        *calls = in_flight.saturating_sub(*running_since).min(*calls);
        self.search.step(baseline, is_inbound, now);
        baseline.hold(now);
    }

    fn is_calm(&self, baseline: &Baseline, now: Nanos) -> bool {
        now.saturating_sub(self.last_held_back) >= baseline.late().saturating_mul(4)
    }

    fn is_silent(&self, baseline: &Baseline, now: Nanos) -> bool {
        now.saturating_sub(self.last_answer) >= baseline.late().max(self.slowest).saturating_mul(2)
    }
}
