//! The probes of one half-open period.
//!
//! One caller whose calls always fail could make all the probes. So an automatic trial has a *length*:
//! the time in which other callers would have had a success. Until that is over, a failed probe is set
//! aside and gives its slot back. A good probe counts at once, and starts the length again.

use std::collections::VecDeque;

use crate::policy::circuit_breaker::automatic::hang::{HangThreshold, Watch};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::Reason;
use crate::policy::circuit_breaker::window::Tally;
use crate::settings::Timing;
use crate::util::clock::{Nanos, SECOND, nanos};

/// The automatic lease, while nothing is known of the latency.
const BLIND_LEASE: Nanos = 60 * SECOND;
/// How long remote clients may keep all the slots to themselves.
const INBOUND_LEASE: Nanos = SECOND;
/// The automatic lease of a stream whose first item proves nothing.
const PROBATION: Nanos = 30 * SECOND;
/// While the evidence is weak, all calls pass for this long after a probe has begun.
const BENEFIT_OF_DOUBT: Nanos = SECOND;
/// Each failure counts as this much of a trial's length, which bounds the calls that a trial wastes.
const FAILURE_TIME: Nanos = SECOND / 100;
/// After so long without a probe, the rest of them may never come, and the evidence is old.
const LAPSE: Nanos = 60 * SECOND;
/// After so long, the outage itself says nothing any more.
const FORGOTTEN: Nanos = 3600 * SECOND;

#[derive(Debug)]
struct Probe {
    id: u64,
    began: Nanos,
    /// It cannot hang before its body has begun to wait.
    watch: Option<Watch>,
    /// It has opened a stream, and passes unless that fails within its lease, which is at least this.
    stream_lease: Option<Nanos>,
}

#[derive(Debug, Default)]
pub(super) struct Probing {
    /// Those that hold a slot, oldest first.
    running: VecDeque<Probe>,
    results: Tally,
    /// The failures since `waiting_since` that do not count yet.
    set_aside: u64,
    /// When the first probe began, or the latest good one ended.
    waiting_since: Option<Nanos>,
    /// Until then, calls that find no slot pass too.
    lenient_until: Nanos,
    /// The probes that have hung since any call was answered, whether they are still running or were dropped.
    pub(super) unanswered: u32,
    pub(super) first_start: Option<Nanos>,
    /// When it began, or its latest probe did.
    pub(super) last_start: Nanos,
}

impl Probing {
    pub(super) fn begin(now: Nanos) -> Self {
        Self { last_start: now, ..Self::default() }
    }

    pub(super) fn has_room(&self, settings: &CircuitBreakerSettings) -> bool {
        self.running() + self.results.calls < settings.probes.into()
    }

    pub(super) fn is_lenient(&self, now: Nanos) -> bool {
        now < self.lenient_until
    }

    /// Whether no probe has begun for so long that the outage may be long over.
    pub(super) fn is_stale(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_start) >= LAPSE
    }

    pub(super) fn running(&self) -> u64 {
        self.running.len() as u64
    }

    /// Gives probe `id` a free slot. With `is_evidence_weak`, the calls just after it pass too.
    pub(super) fn take_slot(&mut self, id: u64, now: Nanos, is_evidence_weak: bool) {
        self.running.push_back(Probe { id, began: now, watch: None, stream_lease: None });
        self.first_start.get_or_insert(now);
        self.waiting_since.get_or_insert(now);
        self.last_start = now;
        if is_evidence_weak {
            self.lenient_until = now + BENEFIT_OF_DOUBT;
        }
    }

    pub(super) fn watch(&mut self, id: u64, watch: Watch) {
        if let Some(index) = self.position(id) {
            self.running[index].watch = Some(watch);
        }
    }

    /// Keeps the slot of a probe that has opened a stream, and tells whether it still had one.
    pub(super) fn await_stream(&mut self, id: u64, is_on_probation: bool) -> bool {
        let Some(index) = self.position(id) else { return false };
        let probe = &mut self.running[index];
        (probe.watch, probe.stream_lease) =
            (None, Some(if is_on_probation { PROBATION } else { 0 }));
        true
    }

    /// Tells whether it still had one.
    pub(super) fn free_slot(&mut self, id: u64) -> bool {
        self.position(id).and_then(|index| self.running.remove(index)).is_some()
    }

    fn position(&self, id: u64) -> Option<usize> {
        self.running.binary_search_by_key(&id, |probe| probe.id).ok()
    }

    /// Takes the result of probe `id`, which has freed its slot. An exact trial has no `length`.
    pub(super) fn record(&mut self, id: u64, call: Tally, now: Nanos, length: Option<Nanos>) {
        if call.is_clean() {
            (self.waiting_since, self.set_aside) = (Some(now), 0);
        } else {
            self.lenient_until = 0;
        }
        if length.is_none() || call != Tally::of(1, true, false) {
            return self.results.add(call);
        }
        self.set_aside += 1;
        // Errors tend to come sooner than successes, so an older probe may yet succeed.
        let is_oldest = self.running.front().is_none_or(|oldest| oldest.id > id);
        if is_oldest && self.has_lasted(now, length) {
            self.results.add(Tally::of(std::mem::take(&mut self.set_aside), true, false));
        }
    }

    fn has_lasted(&self, now: Nanos, length: Option<Nanos>) -> bool {
        let waited = self.waiting_since.map_or(0, |since| now.saturating_sub(since));
        length.is_none_or(|length| waited.max(self.set_aside * FAILURE_TIME) >= length)
    }

    /// Frees the slots whose lease has run out, and tells when the last that had hung did.
    /// `hopeless` is the wait beyond any seen, if any was.
    pub(super) fn end_leases(
        &mut self,
        now: Nanos,
        settings: &CircuitBreakerSettings,
        hang_threshold: HangThreshold,
        hopeless: Option<Nanos>,
    ) -> Option<Nanos> {
        let mut hung = None;
        while let Some(&Probe { began, watch, stream_lease, .. }) = self.running.front() {
            let (from, lease) = match (settings.probe_lease, watch) {
                (Timing::Fixed(lease), _) => (began, nanos(lease)),
                (_, Some(Watch::Within(timeout))) => (began, timeout.saturating_add(SECOND)),
                // From the trial's start, or a client could renew its requests for ever.
                (_, Some(Watch::Never)) => (self.first_start.unwrap_or(began), INBOUND_LEASE),
                _ => {
                    let lease = hang_threshold.running.or(hopeless).unwrap_or(BLIND_LEASE);
                    (began, lease.max(stream_lease.unwrap_or(0)))
                }
            };
            if now.saturating_sub(from) < lease {
                break;
            }
            if watch == Some(Watch::Closely)
                && let Some(limit) = hang_threshold.running
                && now.saturating_sub(began) >= limit
            {
                self.unanswered += 1;
                hung = Some(began + lease.max(limit));
            }
            if stream_lease.is_some() {
                self.results.add(Tally::of(1, false, false));
            }
            self.running.pop_front();
        }
        hung
    }

    /// Whether it has passed or why it has failed, once that is known. With a written cooldown, that
    /// takes all the probes.
    pub(super) fn decision(
        &self,
        now: Nanos,
        length: Option<Nanos>,
        settings: &CircuitBreakerSettings,
    ) -> Option<Result<(), Reason>> {
        let (results, probes) = (self.results, u64::from(settings.probes));
        if results.calls == 0 && self.unanswered >= settings.probes && self.has_lasted(now, length)
        {
            return Some(Err(Reason::Silence { calls: self.unanswered.into() }));
        }
        let to_come = probes.saturating_sub(results.calls);
        if to_come > 0 && settings.cooldown != Timing::Auto {
            return None;
        }
        let all = results.calls + to_come;
        let mut at_worst = results;
        at_worst.add(Tally::of(to_come, true, true));
        match (results.breach(all, settings), at_worst.breach(all, settings)) {
            (Some(reason), _) => Some(Err(reason)),
            (None, None) => Some(Ok(())),
            (None, Some(_)) => None,
        }
    }

    /// Why and when it ended for want of probes, if it has.
    pub(super) fn lapse(
        &self,
        now: Nanos,
        settings: &CircuitBreakerSettings,
        is_suspected_hang: bool,
    ) -> Option<(Reason, Nanos)> {
        let is_clean = self.results.is_clean() && self.set_aside == 0;
        let has_only_good = is_clean && self.results.calls > 0 && self.unanswered == 0;
        let (reason, after) = match settings.cooldown {
            _ if is_suspected_hang && is_clean => (Reason::Lapsed, LAPSE),
            Timing::Auto if has_only_good => (Reason::ProbesPassed, LAPSE),
            Timing::Auto => (Reason::Lapsed, FORGOTTEN),
            _ => return None,
        };
        let lapses = self.last_start.saturating_add(after);
        (self.running.is_empty() && now >= lapses).then_some((reason, lapses))
    }
}
