//! The probes of one half-open period.

use std::collections::VecDeque;

use super::settings::CircuitBreakerSettings;
use super::silence::{Patience, Watch};
use super::window::Tally;
use crate::clock::{Nanos, SECOND, nanos};
use crate::settings::Timing;
use crate::state::Reason;

/// The automatic lease, while nothing is known of the latency.
const BLIND_LEASE: Nanos = 60 * SECOND;
/// How long remote clients may keep all the slots to themselves.
const INBOUND_LEASE: Nanos = SECOND;
/// After so long without a probe, the rest of them may never come.
const LAPSE: Nanos = 60 * SECOND;
/// After so long, the outage itself says nothing any more.
const FORGOTTEN: Nanos = 3600 * SECOND;

#[derive(Debug)]
struct Probe {
    id: u64,
    began: Nanos,
    /// It cannot hang before its body has begun to wait.
    watch: Option<Watch>,
    /// It has opened a stream, and passes unless that fails within its lease.
    has_opened: bool,
}

#[derive(Debug, Default)]
pub(super) struct Trial {
    /// Those that hold a slot, oldest first.
    running: VecDeque<Probe>,
    pub(super) results: Tally,
    /// The probes that have hung since any call was answered, whether they are still running or were dropped.
    pub(super) unanswered: u32,
    pub(super) first_start: Option<Nanos>,
    /// When it began, or its latest probe did.
    pub(super) last_start: Nanos,
}

impl Trial {
    pub(super) fn begin(now: Nanos) -> Self {
        Self { last_start: now, ..Self::default() }
    }

    pub(super) fn has_room(&self, settings: &CircuitBreakerSettings) -> bool {
        self.running.len() as u64 + self.results.calls < settings.probes.into()
    }

    #[cfg(feature = "fleet")]
    pub(super) fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Gives probe `id` a slot, if one is free.
    pub(super) fn take_slot(
        &mut self,
        id: u64,
        now: Nanos,
        settings: &CircuitBreakerSettings,
    ) -> bool {
        let is_free = self.has_room(settings);
        if is_free {
            self.running.push_back(Probe { id, began: now, watch: None, has_opened: false });
            self.first_start.get_or_insert(now);
            self.last_start = now;
        }
        is_free
    }

    pub(super) fn watch(&mut self, id: u64, watch: Watch) {
        if let Some(index) = self.position(id) {
            self.running[index].watch = Some(watch);
        }
    }

    /// Keeps the slot of a probe that has opened a stream, and tells whether it still had one.
    pub(super) fn await_first_item(&mut self, id: u64) -> bool {
        let Some(index) = self.position(id) else { return false };
        (self.running[index].watch, self.running[index].has_opened) = (None, true);
        true
    }

    /// Tells whether it still had one.
    pub(super) fn free_slot(&mut self, id: u64) -> bool {
        self.position(id).and_then(|index| self.running.remove(index)).is_some()
    }

    fn position(&self, id: u64) -> Option<usize> {
        self.running.binary_search_by_key(&id, |probe| probe.id).ok()
    }

    /// Frees the slots whose lease has run out, and tells when the last that had hung did.
    /// `hopeless` is the wait beyond any seen, if any was.
    pub(super) fn end_leases(
        &mut self,
        now: Nanos,
        settings: &CircuitBreakerSettings,
        patience: Patience,
        hopeless: Option<Nanos>,
    ) -> Option<Nanos> {
        let mut hung = None;
        while let Some(&Probe { began, watch, has_opened, .. }) = self.running.front() {
            let (from, lease) = match (settings.probe_lease, watch) {
                (Timing::Fixed(lease), _) => (began, nanos(lease)),
                (_, Some(Watch::Within(timeout))) => (began, timeout.saturating_add(SECOND)),
                // From the trial's start, or a client could renew its requests for ever.
                (_, Some(Watch::Never)) => (self.first_start.unwrap_or(began), INBOUND_LEASE),
                _ => (began, patience.running.or(hopeless).unwrap_or(BLIND_LEASE)),
            };
            if now.saturating_sub(from) < lease {
                break;
            }
            if watch == Some(Watch::Closely)
                && let Some(limit) = patience.running
                && now.saturating_sub(began) >= limit
            {
                self.unanswered += 1;
                hung = Some(began + lease.max(limit));
            }
            if has_opened {
                self.results.add(Tally::of(1, false, false));
            }
            self.running.pop_front();
        }
        hung
    }

    /// Whether it has passed or why it has failed, once that is known. With a written cooldown, that
    /// takes all the probes.
    pub(super) fn verdict(&self, settings: &CircuitBreakerSettings) -> Option<Result<(), Reason>> {
        let (results, probes) = (self.results, u64::from(settings.probes));
        if results.calls == 0 && self.unanswered >= settings.probes {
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
        is_suspicion: bool,
    ) -> Option<(Reason, Nanos)> {
        let has_only_good =
            self.results.calls > 0 && self.results.is_clean() && self.unanswered == 0;
        let (reason, after) = match settings.cooldown {
            _ if is_suspicion && self.results.is_clean() => (Reason::Lapsed, LAPSE),
            Timing::Auto if has_only_good => (Reason::ProbesPassed, LAPSE),
            Timing::Auto => (Reason::Lapsed, FORGOTTEN),
            _ => return None,
        };
        let lapses = self.last_start.saturating_add(after);
        (self.running.is_empty() && now >= lapses).then_some((reason, lapses))
    }
}
