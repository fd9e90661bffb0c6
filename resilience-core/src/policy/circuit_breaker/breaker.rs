//! One circuit breaker: the state machine under a lock.
//!
//! Most calls need only one of two answers: "go ahead" or "the cooldown is not over". So each use of the
//! lock ends by publishing those in atomics, and a call reads them without it. Events are queued under
//! the lock, which keeps their order, and are sent after it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::Notify;

use super::common::{Action, Common};
use super::controls::Target;
use super::fast_path::Shards;
use super::machine::{Change, Machine};
use super::permit::Permit;
use super::stats::BreakerCounts;
use super::{CircuitBreakerSettings, CircuitBreakerStats};
use crate::observe::event::EventKind;
use crate::observe::reporter::Reporter;
use crate::policy::circuit_breaker::state::State;
use crate::policy::{Core, Deferred, KeyedPolicy, Policy, Retention};
use crate::util::clock::{self, Clock, Nanos, nanos};
use crate::util::counters::Counters;
use crate::util::sync::{AtomicU32, AtomicU64, Mutex, OnceBox};

/// One circuit breaker, or one key of it.
pub struct Breaker {
    /// The permit of [`Machine::published`].
    pub(super) gate: AtomicU64,
    /// Its end of the cooldown, or zero.
    pub(super) open_until: AtomicU64,
    /// The `slow_call` setting, or zero.
    pub(super) slow_call: AtomicU64,
    /// The calls refused during the cooldown that the machine has not heard of, as many as slow start needs.
    pub(super) refused: AtomicU32,
    pub(super) shards: Shards,
    pub(super) clock: Clock,
    pub(super) key: Option<Arc<str>>,
    pub(super) reporter: Arc<Reporter>,
    pub(super) counters: Counters<BreakerCounts>,
    pub(super) common: Arc<Common>,
    /// The tasks in [`Self::ready`], once there have been any.
    waiters: OnceBox<Notify>,
    machine: Mutex<Machine>,
}

impl Breaker {
    fn around(
        machine: Machine,
        is_keyed: bool,
        clock: Clock,
        reporter: Arc<Reporter>,
        counters: Counters<BreakerCounts>,
        common: Arc<Common>,
    ) -> Self {
        Self {
            gate: AtomicU64::new(machine.published().0.0),
            open_until: AtomicU64::new(0),
            slow_call: AtomicU64::new(machine.settings.slow_call.map_or(0, nanos)),
            refused: AtomicU32::new(0),
            shards: Shards::new(is_keyed),
            clock,
            key: None,
            reporter,
            counters,
            common,
            waiters: OnceBox::new(),
            machine: Mutex::new(machine),
        }
    }

    pub(crate) fn state(&self) -> State {
        self.read(|machine, _| machine.state)
    }

    /// How long it will stay open at least, if it is: for ever, if it is held so until a reset.
    pub(crate) fn open_for(&self) -> Option<Duration> {
        if self.free_permit().admits() {
            return None;
        }
        self.read(|machine, now| {
            let is_forced = machine.state == State::ForcedOpen;
            let until = machine.open_until().or(is_forced.then_some(Nanos::MAX))?;
            Some(match machine.controls.next_end().map_or(until, |(_, end)| end.min(until)) {
                Nanos::MAX => Duration::MAX,
                until => Duration::from_nanos(until - now),
            })
        })
    }

    /// [`Self::free_permit`], but also under a control that ends, where none is published.
    #[inline]
    pub(super) fn ask_for_free_permit(&self) -> Permit {
        let permit = self.free_permit();
        if permit.admits() || self.open_until.load(Relaxed) != 0 {
            return permit;
        }
        self.read_free_permit()
    }

    #[cold]
    fn read_free_permit(&self) -> Permit {
        self.read(|machine, _| machine.free_permit())
    }

    /// Whether a call would be admitted now.
    pub(crate) fn has_room(&self) -> bool {
        self.free_permit().admits() || self.update(|machine| machine.has_room(self.clock.now()))
    }

    /// Waits until [`Self::has_room`].
    pub(crate) async fn ready(&self) {
        /// A lease or slow start can make room by time alone.
        const RECHECK: Duration = Duration::from_secs(1);
        tokio::task::coop::consume_budget().await;
        if self.free_permit().admits() {
            return;
        }
        let waiters = self.waiters.get_or_init(Box::default);
        loop {
            let (mut change, mut room) =
                (pin!(self.reporter.next_change()), pin!(waiters.notified()));
            if self.has_room() {
                // This task may make no call, and then the room is the next one's.
                return waiters.notify_one();
            }
            let either = poll_fn(|context| match change.as_mut().poll(context) {
                Poll::Pending => room.as_mut().poll(context),
                Poll::Ready(()) => Poll::Ready(()),
            });
            let _ = tokio::time::timeout(self.open_for().unwrap_or(RECHECK), either).await;
        }
    }

    /// A change to all keys is announced by the name's own breaker, and by each key that was in
    /// another state than that.
    pub(super) fn change_all_keys<R>(
        &self,
        deferred: &mut Deferred,
        change: impl FnOnce(&mut Machine) -> R,
    ) -> R {
        let (result, has_changed) = self.lock(|machine| {
            let was_as_its_name =
                !machine.has_tripped() && machine.controls.on(Target::Key).is_none();
            let result = change(machine);
            if self.key.is_some() && was_as_its_name {
                machine.changes.clear();
            }
            result
        });
        deferred.reporters.extend(has_changed.then(|| Arc::clone(&self.reporter)));
        result
    }

    /// Changes the machine, and then tells waiters and subscribers, with no lock held.
    #[inline]
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut Machine) -> R) -> R {
        let ((result, has_freed_slot), has_changed) = self.lock(|machine| {
            let slots = machine.slots_taken();
            let result = change(machine);
            if let Some(untold) = machine.untold.take()
                && let Some(fleet) = self.reporter.link().fleet()
                && let Some(follower) = fleet.follower(self.reporter.asker(self.key.as_ref()))
            {
                machine.attach(follower, untold);
            }
            (result, machine.slots_taken() < slots)
        });
        if has_freed_slot && let Some(waiters) = self.waiters.get() {
            waiters.notify_one();
        }
        if has_changed {
            self.reporter.flush();
        }
        result
    }

    /// The only way to the machine: it catches up with the shards first, and publishes after. It
    /// also tells whether the reporter has changes to flush.
    fn lock<R>(&self, change: impl FnOnce(&mut Machine) -> R) -> (R, bool) {
        let machine = &mut *self.machine.lock();
        let (was_open, generation) = (machine.state == State::Open, machine.generation());
        let was_evaluated = machine.is_evaluated();
        if self.shards.drain(machine) && !was_evaluated && machine.is_exact() {
            // One that raced with new settings or a new second may have completed `min_calls`.
            machine.evaluate_window(0, || self.clock.now());
        }
        if was_open && let refused @ 1.. = self.refused.swap(0, Relaxed) {
            machine.count_refusals(refused, self.clock.now());
        }
        let result = change(machine);
        let (gate, open_until) = machine.published();
        let open_until = open_until.unwrap_or(0);
        if generation != machine.generation()
            || gate != self.free_permit()
            || open_until != self.open_until.load(Relaxed)
        {
            self.open_until.store(open_until, Relaxed);
            self.gate.store(gate.0, Relaxed);
            self.shards.close(machine);
        }
        let has_changed = !machine.changes.is_empty();
        if has_changed {
            for change in std::mem::take(&mut machine.changes) {
                self.post(change, machine);
            }
        }
        (result, has_changed)
    }

    #[cold]
    fn post(&self, change: Change, machine: &Machine) {
        let (key, kind) = match change {
            Change::Own(kind) => (self.key.as_ref(), kind),
            Change::OfName(control, kind) if self.common.is_first_to_see_end(&control) => {
                (None, kind)
            }
            Change::OfName(..) => return,
        };
        let mut error = None;
        if let EventKind::StateChanged { to: State::Open, reason, trouble: Some(trouble), .. } =
            kind
        {
            self.counters.count_opening(trouble);
            error = machine.failure_text().filter(|_| reason.failures() > 0).cloned();
        }
        self.reporter.post(key, kind, error);
    }

    /// Reads the machine as of now.
    fn read<R>(&self, read: impl FnOnce(&Machine, Nanos) -> R) -> R {
        self.update(|machine| {
            let now = self.clock.now();
            machine.advance(now);
            read(machine, now)
        })
    }
}

impl Policy for CircuitBreakerSettings {
    type Stats = CircuitBreakerStats;
    type Core = Breaker;
}

impl KeyedPolicy for CircuitBreakerSettings {
    type KeyState = State;

    fn key_state(breaker: &Breaker) -> State {
        breaker.state()
    }
}

impl Core<CircuitBreakerSettings> for Breaker {
    fn new(settings: &CircuitBreakerSettings, reporter: Arc<Reporter>, keyed: bool) -> Self {
        let common = Arc::new(Common::new(settings));
        let machine = Machine::new(&common.share(settings), keyed);
        Self::around(machine, keyed, Clock::start(), reporter, Counters::default(), common)
    }

    fn reconfigure(&self, settings: &CircuitBreakerSettings, deferred: &mut Deferred) {
        let settings = &self.common.share(settings);
        self.change_all_keys(deferred, |machine| {
            // Even a `mode` that is outranked changes what a reset would give.
            if self.key.is_none() && settings.mode != machine.settings.mode {
                self.common.accept(Action::ChangeModeSetting, None);
            }
            machine.reconfigure(settings, self.clock.now());
            self.slow_call.store(settings.slow_call.map_or(0, nanos), Relaxed);
            self.shards.close(machine);
        });
    }

    fn mark_critical(&self) {
        self.lock(|machine| machine.is_critical = true);
    }

    fn stats(&self, keys: &[&Self]) -> CircuitBreakerStats {
        // Read first, so that the rest is never older than the version.
        let version = self.common.version();
        let (mut stats, min_calls) = self.read(|machine, now| {
            let stats = CircuitBreakerStats { version, ..CircuitBreakerStats::of(machine, now) };
            (stats, machine.settings.min_calls)
        });
        for key in keys {
            key.read(|machine, now| {
                stats.add_key(machine, now);
            });
        }
        // These are known only for the whole name.
        if self.key.is_none() {
            (stats.latency_median, stats.latency_p99) = self.common.latency().read(clock::now());
            self.common.drilling.add_to(&mut stats, &self.reporter);
        }
        stats.complete(min_calls, &self.counters, self.shards.lifetime_successes())
    }

    fn label(&mut self) {
        self.counters = self.counters.branch();
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        let clock = Clock::start();
        let machine = self.machine.lock().for_key(self.clock.moment(clock.instant(0)));
        let (reporter, common) = (Arc::clone(&self.reporter), Arc::clone(&self.common));
        Self {
            key: Some(Arc::clone(key)),
            ..Self::around(machine, true, clock, reporter, self.counters.clone(), common)
        }
    }

    fn retention(&self) -> Retention {
        let machine = &mut *self.machine.lock();
        self.shards.drain(machine);
        let held_until = machine.controls.last_on_key().map(|held| held.ends);
        match held_until.flatten().max(machine.open_until()) {
            _ if held_until == Some(None) => Retention::Held,
            Some(end) if end > self.clock.now() => Retention::Until(self.clock.instant(end)),
            _ if machine.is_ailing() => Retention::Ailing,
            _ => Retention::None,
        }
    }

    fn set_overflowing(&self, is_overflowing: bool) {
        self.machine.lock().may_trip = !is_overflowing;
    }
}
