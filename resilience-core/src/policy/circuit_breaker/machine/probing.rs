//! Half-open probing: who may probe, for how long, and what the results decide.
//!
//! There are `probes` slots. A probe keeps its slot until it ends or its lease runs out, and a result
//! that counts uses the slot up.
//!
//! One caller whose calls always fail could make all the probes. So automatic probing has a *length*: the
//! time in which other callers would have had a success. Until that is over, a failed probe is set aside
//! and gives its slot back. A good probe counts at once, and starts the length again. Such callers
//! could also keep every slot by taking it again as it comes free, so a few calls pass without one.

use std::collections::VecDeque;

use crate::call::gate::Watch;
use crate::policy::circuit_breaker::automatic::hang::HangThreshold;
use crate::policy::circuit_breaker::automatic::tuning;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::Reason;
use crate::policy::circuit_breaker::window::Tally;
use crate::settings::Timing;
use crate::util::clock::{Nanos, nanos};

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
    /// The probes that have begun.
    begun: u32,
    /// When the next call may pass without a slot.
    next_spare: Nanos,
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

    /// Lets a call pass without a slot, if none has lately. That takes a sign that bad callers may have all
    /// the slots: slots are being taken again, or the probes before these `have_failed`.
    pub(super) fn take_spare(
        &mut self,
        now: Nanos,
        have_failed: bool,
        settings: &CircuitBreakerSettings,
    ) -> bool {
        let is_due = (have_failed || self.begun > settings.probes) && now >= self.next_spare;
        if is_due {
            // At random, or a caller with the same rhythm would get every one.
            self.next_spare = now + fastrand::u64(..2 * tuning::SPARE_INTERVAL);
        }
        is_due
    }

    /// Whether no probe has begun for so long that the outage may be long over.
    pub(super) fn is_stale(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_start) >= tuning::LAPSE
    }

    pub(super) fn running(&self) -> u64 {
        self.running.len() as u64
    }

    /// Gives probe `id` a free slot. With `is_evidence_weak`, the calls just after it pass too.
    pub(super) fn take_slot(&mut self, id: u64, now: Nanos, is_evidence_weak: bool) {
        self.running.push_back(Probe { id, began: now, watch: None, stream_lease: None });
        self.begun = self.begun.saturating_add(1);
        self.first_start.get_or_insert(now);
        self.waiting_since.get_or_insert(now);
        self.last_start = now;
        if is_evidence_weak {
            self.lenient_until = now + tuning::LENIENCY;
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
            (None, Some(if is_on_probation { tuning::PROBATION } else { 0 }));
        true
    }

    /// Tells whether it still had one.
    pub(super) fn free_slot(&mut self, id: u64) -> bool {
        self.position(id).and_then(|index| self.running.remove(index)).is_some()
    }

    fn position(&self, id: u64) -> Option<usize> {
        self.running.binary_search_by_key(&id, |probe| probe.id).ok()
    }

    /// Takes the result of a probe that has freed its slot. With no `length`, a failure counts at once.
    pub(super) fn record(&mut self, call: Tally, now: Nanos, length: Option<Nanos>) {
        if call.is_clean() {
            (self.waiting_since, self.set_aside) = (Some(now), 0);
        }
        if length.is_none() || call != Tally::of(1, true, false) {
            return self.results.add(call);
        }
        self.set_aside += 1;
        if self.has_lasted(now, length) {
            self.results.add(Tally::of(std::mem::take(&mut self.set_aside), true, false));
        }
    }

    fn has_lasted(&self, now: Nanos, length: Option<Nanos>) -> bool {
        let waited = self.waiting_since.map_or(0, |since| now.saturating_sub(since));
        length.is_none_or(|length| waited.max(self.set_aside * tuning::FAILURE_TIME) >= length)
    }

    /// Frees the slots whose lease has run out, and tells when the last that had hung did.
    pub(super) fn end_leases(
        &mut self,
        now: Nanos,
        settings: &CircuitBreakerSettings,
        hang_threshold: HangThreshold,
    ) -> Option<Nanos> {
        let mut hung = None;
        while let Some(&Probe { began, watch, stream_lease, .. }) = self.running.front() {
            let (from, lease) = match (settings.probe_lease, watch) {
                (Timing::Fixed(lease), _) => (began, nanos(lease)),
                // From the first probe's start, or a client could renew its requests for ever.
                (_, Some(Watch::Never)) => {
                    (self.first_start.unwrap_or(began), tuning::INBOUND_LEASE)
                }
                _ => {
                    let lease = hang_threshold.running.unwrap_or(tuning::DEFAULT_LEASE);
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
            _ if is_suspected_hang && is_clean => (Reason::Lapsed, tuning::LAPSE),
            Timing::Auto if has_only_good => (Reason::ProbesPassed, tuning::LAPSE),
            Timing::Auto => (Reason::Lapsed, tuning::FORGET_AFTER),
            _ => return None,
        };
        let lapses = self.last_start.saturating_add(after);
        (self.running.is_empty() && now >= lapses).then_some((reason, lapses))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::algorithm::latency::Latency;
    use crate::util::clock::SECOND;

    const AUTO: &CircuitBreakerSettings = &CircuitBreakerSettings::AUTOMATIC;

    /// Plays one probe for each letter, all at time zero: `S` succeeds and `F` fails.
    fn play(letters: &str, length: Option<Nanos>) -> Probing {
        let mut probing = Probing::begin(0);
        for (id, letter) in (1..).zip(letters.chars()) {
            assert!(probing.has_room(AUTO));
            probing.take_slot(id, 0, false);
            assert!(probing.free_slot(id));
            probing.record(Tally::of(1, letter == 'F', false), 0, length);
        }
        probing
    }

    fn passes(probing: &Probing, settings: &CircuitBreakerSettings) -> Option<bool> {
        probing.decision(0, None, settings).map(|decision| decision.is_ok())
    }

    #[test]
    fn it_decides_as_soon_as_the_result_is_certain_unless_the_cooldown_is_written() {
        let written = CircuitBreakerSettings { cooldown: Duration::from_secs(1).into(), ..*AUTO };
        for (letters, automatic, exact) in [
            ("SS", Some(true), None),
            ("FF", Some(false), None),
            ("SF", None, None),
            ("SFS", Some(true), Some(true)),
            ("FSF", Some(false), Some(false)),
        ] {
            let probing = play(letters, None);
            assert_eq!([passes(&probing, AUTO), passes(&probing, &written)], [automatic, exact]);
        }
    }

    #[test]
    fn failures_are_set_aside_until_the_length_is_over() {
        let mut probing = play("FFFFF", Some(SECOND));
        assert_eq!(passes(&probing, AUTO), None);
        probing.record(Tally::of(1, true, false), SECOND, Some(SECOND));
        assert_eq!(probing.results, Tally::of(6, true, false));
    }

    #[test]
    fn a_hundred_failures_count_as_a_second_and_a_success_starts_again() {
        let failures = "F".repeat(99);
        for (rest, decision) in [("", None), ("F", Some(false)), ("SF", None), ("SS", Some(true))] {
            assert_eq!(passes(&play(&(failures.clone() + rest), Some(SECOND)), AUTO), decision);
        }
    }

    #[test]
    fn a_lease_lasts_as_long_as_the_hang_threshold_or_else_a_minute() {
        let latency = Latency::default();
        for (latency, watch, seconds, hung) in [
            (Some(&latency), Watch::Closely, 5, 1),
            (None, Watch::Closely, 60, 0),
            (Some(&latency), Watch::Never, 1, 0),
        ] {
            let (mut probing, threshold) = (Probing::begin(0), HangThreshold::of(AUTO, latency));
            probing.take_slot(1, 0, false);
            probing.watch(1, watch);
            probing.end_leases(seconds * SECOND - 1, AUTO, threshold);
            assert_eq!(probing.running(), 1);
            probing.end_leases(seconds * SECOND, AUTO, threshold);
            assert_eq!((probing.running(), probing.unanswered), (0, hung));
        }
    }

    #[test]
    fn with_no_more_probes_it_closes_after_a_minute_if_all_were_good_or_else_after_an_hour() {
        for (letters, reason, seconds) in [
            ("S", Reason::ProbesPassed, 60),
            ("SF", Reason::Lapsed, 3600),
            ("", Reason::Lapsed, 3600),
        ] {
            let (probing, end) = (play(letters, None), seconds * SECOND);
            assert_eq!(probing.lapse(end - 1, AUTO, false), None);
            assert_eq!(probing.lapse(end, AUTO, false), Some((reason, end)));
        }
    }
}
