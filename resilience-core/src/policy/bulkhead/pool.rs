//! One bulkhead: its permits, the calls that wait for one, and its adaptive limiter.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::adaptive::AdaptiveLimiter;
use super::auto_wait::AutoWait;
use super::permits::Permits;
use super::queue::{Queue, Ticket};
use super::settings::BulkheadSettings;
use super::tenants::{Counts, Permit, Slots, Tenant};
use crate::call::context::Priority;
use crate::observe::reporter::Reporter;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, KeyedPolicy, Policy};
use crate::util::clock::{self, Clock, Nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex};

/// In [`Pool::untimed`]: nothing learns from latencies now, so no call is timed.
pub(super) const ALL: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct BulkheadCounts {
    pub(super) admitted: Counter,
    /// One for each priority.
    rejected: [Counter; 3],
}

/// A bulkhead's use and counters, summed over its keys.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BulkheadStats {
    /// The permits in use.
    pub in_flight: u64,
    /// The limit in force: `max`, unless `adaptive` has lowered it. For a keyed name, the lowest.
    pub limit: u64,
    /// The permits that are free; for a keyed name, those of its fullest key.
    pub available: u64,
    /// The calls waiting for one.
    pub queued: u64,
    /// All calls that got a permit.
    pub admitted: u64,
    /// All calls that were refused, at once or after waiting.
    pub rejected: u64,
    rejected_by_priority: [u64; 3],
}

impl BulkheadStats {
    /// The calls of this priority that were refused.
    pub fn rejected_with(&self, priority: Priority) -> u64 {
        self.rejected_by_priority[priority as usize]
    }
}

/// One bulkhead, or one key of it.
pub struct Pool {
    pub(super) permits: Permits,
    pub(super) slots: Slots,
    /// How many more pending calls need not be timed. Threads that race on it only blur the sample.
    pub(super) untimed: AtomicU64,
    /// Whether the rule of `wait = "auto"` needs samples, for which a stream is timed to its end.
    pub(super) times_streams: AtomicBool,
    /// A copy of [`PoolState::computed_max`], which is written once that is in force.
    computed_max: AtomicU32,
    pub(super) clock: Clock,
    pub(super) key: Option<Arc<str>>,
    pub(super) reporter: Arc<Reporter>,
    pub(super) counters: Counters<BulkheadCounts>,
    pub(super) state: Mutex<PoolState>,
}

/// What the pool keeps under its lock.
pub(super) struct PoolState {
    pub(super) settings: BulkheadSettings,
    /// The `max` that the latest call has computed.
    computed_max: u32,
    /// A waiter that is neither here nor in `dropped` has been handed a permit.
    pub(super) queue: Queue,
    /// The waiters that a full queue has dropped, until they learn of it.
    pub(super) dropped: BTreeSet<Ticket>,
    /// The one waiter that wakes up for the limiter's [reviews](Self::review_period).
    pub(super) timekeeper: Option<Ticket>,
    pub(super) counts: Counts,
    /// Present while `wait` is "auto".
    pub(super) auto_wait: Option<Box<AutoWait>>,
    /// Present while `adaptive` is on.
    pub(super) adaptive: Option<Box<AdaptiveLimiter>>,
}

impl PoolState {
    /// How often the limit must be reviewed while calls wait, if time alone can raise it.
    pub(super) fn review_period(&self) -> Option<Nanos> {
        self.adaptive.as_deref().map(AdaptiveLimiter::review_period)
    }

    /// Whether calls wait because of a limit that has not yet been seen to help.
    pub(super) fn is_on_trial(&self) -> bool {
        self.adaptive.as_deref().is_some_and(AdaptiveLimiter::is_on_trial)
    }

    pub(super) fn limit(&self, now: Nanos) -> u64 {
        let adapted = self.adaptive.as_ref().and_then(|limiter| limiter.limit(now));
        adapted.unwrap_or(u64::MAX).min(self.max())
    }

    /// The `max` in force. One that is computed is zero until a call gives it.
    pub(super) fn max(&self) -> u64 {
        let BulkheadSettings { max, is_max_computed, .. } = self.settings;
        if is_max_computed { max.min(self.computed_max) } else { max }.into()
    }

    /// How many calls may queue.
    pub(super) fn queue_capacity(&self) -> u64 {
        if self.settings.is_queue_computed { self.max() } else { self.settings.queue.into() }
    }
}

impl Pool {
    /// Takes a permit if one is free and nobody is waiting.
    #[inline]
    pub(crate) fn try_take(&self) -> bool {
        let taken = self.permits.take() || self.take_after_review();
        if taken {
            self.counters.count(|counts| &counts.admitted);
        }
        taken
    }

    /// Whether `adaptive` has found an overload, and holds calls below `max`.
    pub(crate) fn is_limiting(&self) -> bool {
        let state = self.state.lock();
        state.limit(self.clock.now()) < state.max()
    }

    /// For work that is running already.
    pub(crate) fn take_beyond_limit(&self) {
        self.permits.take_beyond_limit();
    }

    /// Counts a permit that was just taken for its tenant.
    #[inline]
    pub(crate) fn assign(&self, tenant: Tenant) -> Permit {
        if tenant == Tenant::NONE {
            return Permit::PLAIN;
        }
        self.slots
            .occupy(tenant, self.in_flight())
            .unwrap_or_else(|| self.assign_under_lock(tenant))
    }

    #[cold]
    fn assign_under_lock(&self, tenant: Tenant) -> Permit {
        self.state.lock().counts.add(tenant);
        Permit::without_slot(tenant)
    }

    pub(crate) fn refuse(&self, priority: Priority) -> Unavailable {
        self.counters.count(|counts| &counts.rejected[priority as usize]);
        self.reporter.refuse(self.key.as_ref(), UnavailableKind::BulkheadFull, None)
    }

    #[inline]
    pub(crate) fn release(&self, permit: Permit) {
        if permit != Permit::PLAIN {
            self.release_for_tenant(permit);
        } else if self.permits.give_back() {
            self.hand_over();
        }
    }

    #[cold]
    fn release_for_tenant(&self, permit: Permit) {
        let had_slot = self.slots.vacate(permit);
        if !(had_slot && self.permits.give_back_unless_queued()) {
            self.release_under_lock(permit.tenant(), had_slot);
        }
    }

    /// The tenant's rank must be up to date before any thread can hand the permit to a waiter.
    #[cold]
    fn release_under_lock(&self, tenant: Tenant, had_slot: bool) {
        let mut state = self.state.lock();
        if !had_slot {
            state.counts.remove(tenant);
        }
        self.rerank(&mut state, tenant);
        if self.permits.give_back() {
            drop(state);
            self.hand_over();
        }
    }

    fn of(
        settings: &BulkheadSettings,
        key: Option<Arc<str>>,
        reporter: Arc<Reporter>,
        counters: Counters<BulkheadCounts>,
    ) -> Self {
        Self {
            permits: Permits::new(if settings.is_max_computed { 0 } else { settings.max.into() }),
            slots: Slots::new(),
            untimed: AtomicU64::new(untimed_at_first(settings)),
            times_streams: AtomicBool::new(settings.is_wait_auto),
            computed_max: AtomicU32::new(0),
            clock: Clock::start(),
            key,
            reporter,
            counters,
            state: Mutex::new(PoolState {
                settings: *settings,
                computed_max: 0,
                queue: Queue::default(),
                dropped: BTreeSet::new(),
                timekeeper: None,
                counts: Counts::default(),
                auto_wait: settings.is_wait_auto.then(Box::default),
                adaptive: settings.adaptive.then(|| Box::new(AdaptiveLimiter::new(0))),
            }),
        }
    }

    pub(super) fn in_flight(&self) -> u64 {
        self.permits.in_flight()
    }
}

fn untimed_at_first(settings: &BulkheadSettings) -> u64 {
    if settings.adaptive || settings.is_wait_auto { 0 } else { ALL }
}

impl Policy for BulkheadSettings {
    type Stats = BulkheadStats;
    type Core = Pool;
}

impl KeyedPolicy for BulkheadSettings {
    type KeyState = u64;

    fn key_state(pool: &Pool) -> u64 {
        pool.in_flight()
    }
}

impl Core<BulkheadSettings> for Pool {
    /// Only calls in flight keep a key from being evicted, and a call costs more than its key.
    const CAN_OVERFLOW: bool = false;

    fn new(settings: &BulkheadSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        Self::of(settings, None, reporter, Counters::default())
    }

    fn reconfigure(&self, settings: &BulkheadSettings, deferred: &mut Deferred) {
        let now = self.clock.now();
        let mut state = self.state.lock();
        state.settings = *settings;
        if settings.adaptive != state.adaptive.is_some() {
            state.adaptive = settings.adaptive.then(|| Box::new(AdaptiveLimiter::new(now)));
        }
        if settings.is_wait_auto != state.auto_wait.is_some() {
            state.auto_wait = settings.is_wait_auto.then(Box::default);
        }
        self.untimed.store(untimed_at_first(settings), Relaxed);
        self.times_streams.store(settings.is_wait_auto, Relaxed);
        self.permits.set_limit(state.limit(now));
        deferred.wakers.extend(std::iter::from_fn(|| self.next_to_wake(&mut state)));
    }

    fn set_computed_limit(&self, max: u32) {
        if self.computed_max.load(Acquire) == max {
            return;
        }
        let mut state = self.state.lock();
        state.computed_max = max;
        let has_risen = self.permits.set_limit(state.limit(self.clock.now()));
        self.computed_max.store(max, Release);
        drop(state);
        if has_risen {
            self.hand_over();
        }
    }

    fn stats(&self, keys: &[&Self]) -> BulkheadStats {
        let (mut in_flight, mut queued, mut limit, mut available) = (0, 0, None, None);
        let lower = |lowest: Option<u64>, own: u64| Some(lowest.unwrap_or(own).min(own));
        let instant = clock::now();
        for pool in keys.iter().copied().chain([self]) {
            let state = pool.state.lock();
            // A limit that has lapsed stays in the permits until the next call.
            let (own_limit, running) = (state.limit(pool.clock.moment(instant)), pool.in_flight());
            in_flight += running;
            queued += state.queue.len();
            if state.max() > 0 {
                limit = lower(limit, own_limit);
                available = lower(available, own_limit.saturating_sub(running));
            }
        }
        let rejected_by_priority = std::array::from_fn(|priority| {
            self.counters.total(|counts| &counts.rejected[priority])
        });
        BulkheadStats {
            in_flight,
            limit: limit.unwrap_or(0),
            available: available.unwrap_or(0),
            queued,
            admitted: self.counters.total(|counts| &counts.admitted),
            rejected: rejected_by_priority.iter().sum(),
            rejected_by_priority,
        }
    }

    fn label(&mut self) {
        self.counters = self.counters.branch();
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        let (settings, key) = (self.state.lock().settings, Some(Arc::clone(key)));
        Self::of(&settings, key, Arc::clone(&self.reporter), self.counters.clone())
    }
}
