//! One rate limit, or one key of it: the schedule under a lock, and its counters.
//!
//! All access goes through [`Limiter::lock`]. It first takes back the credit that calls spend without the
//! lock, so the schedule is always complete while it is read or changed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use super::credit::{Credit, CreditLoan};
use super::log::Log;
use super::schedule::{Schedule, Taking};
use super::settings::RateLimitSettings;
use super::share::{Event, Share, Usage};
use crate::algorithm::waiters::Place;
use crate::observe::reporter::Reporter;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, KeyedPolicy, Packed, Policy, Retention};
use crate::util::clock::{Clock, Nanos, SECOND, nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::{AtomicU64, Mutex};

#[derive(Default)]
struct RateLimitCounts {
    admitted: Counter,
    rejected: Counter,
}

/// A rate limit's use and counters, summed over its keys.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RateLimitStats {
    /// The tokens that could be spent now; for a keyed name, those of the busiest key in recent
    /// use. A shared limit counts only what this replica has spent.
    pub available: u64,
    /// The calls waiting for a token.
    pub waiting: u64,
    /// All calls that spent their tokens.
    pub admitted: u64,
    /// All calls that were refused.
    pub rejected: u64,
}

/// One rate limit, or one key of it.
pub struct Limiter {
    pub(super) credit: Credit,
    per: AtomicU64,
    /// The schedule's, so that a call which computes the same takes no lock for it.
    computed_rate: AtomicU64,
    pub(crate) clock: Clock,
    /// A keyed limit's logs grow with use, as most keys make few calls.
    is_keyed: bool,
    /// Whether it serves keys that have no room. Other replicas mix them differently, so it cannot lease.
    is_overflow: bool,
    pub(super) key: Option<Arc<str>>,
    pub(super) reporter: Arc<Reporter>,
    counters: Counters<RateLimitCounts>,
    state: Mutex<LimiterState>,
}

struct LimiterState {
    schedule: Schedule,
    /// What the credit was given, while it is open.
    loan: Option<CreditLoan>,
}

impl Limiter {
    pub(crate) fn name(&self) -> &'static str {
        self.reporter.name()
    }

    pub(crate) fn per(&self) -> Nanos {
        self.per.load(Relaxed)
    }

    /// Gives up waiting, which spends no token.
    pub(crate) fn leave(&self, place: &mut Place) {
        let Some(id) = place.id.take() else { return };
        let _waker = self.update(|schedule, now| {
            let waker = schedule.take_waker(id);
            schedule.leave(id, now);
            waker
        });
    }

    #[inline]
    pub(super) fn count_admission(&self) {
        self.counters.count(|counts| &counts.admitted);
    }

    /// `retry_after` is `None` for a cost that no wait can admit.
    pub(super) fn announce_refusal(&self, retry_after: Option<Duration>) -> Unavailable {
        self.counters.count(|counts| &counts.rejected);
        // With a rate of zero, it is not the cost that is wrong.
        let is_invalid = retry_after.is_none() && self.state.lock().schedule.rate() > 0;
        self.reporter.refuse(
            self.key.as_ref(),
            if is_invalid { UnavailableKind::InvalidCost } else { UnavailableKind::RateLimited },
            // One that depends on an exchange must not make its caller spin.
            retry_after.map(|wait| if wait.is_zero() { SECOND / 100 } else { nanos(wait) }),
        )
    }

    #[inline(never)]
    pub(super) fn take_from_schedule(&self, taking: Taking, cost: u64) -> bool {
        self.update(|schedule, now| {
            if !schedule.is_exceeded_by(cost) {
                schedule.tell_share(Event::Arrived(cost), now);
            }
            schedule.try_take(taking, cost, now)
        })
    }

    fn available(&self) -> u64 {
        self.read(
            |schedule, _| {
                if schedule.share.is_some() { schedule.unspent() } else { schedule.available() }
            },
        )
    }

    /// Lets the fleet change its share, if it has one, and the waiters see what has come of that.
    #[allow(dead_code, reason = "only a fleet does")]
    pub(crate) fn consult<R>(
        &self,
        change: impl FnOnce(&mut dyn Share, &Usage<'_>, Nanos) -> R,
    ) -> Option<R> {
        self.update(|schedule, now| {
            schedule.advance(now);
            let result = schedule.with_share(|share, usage| change(share, usage, now))?;
            schedule.advance_share(now);
            schedule.review(now);
            Some(result)
        })
    }

    /// Takes up the fleet that the registry has joined, or lets go of one that it has left.
    #[cold]
    fn follow(&self, schedule: &mut Schedule, now: Nanos) {
        schedule.advance_share(now);
        if schedule.share.is_none() && schedule.settings.shared {
            let asker = (!self.is_overflow).then(|| self.reporter.asker(self.key.as_ref()));
            schedule.share = self.reporter.link().fleet().and_then(|fleet| fleet.share(asker));
            schedule.advance_share(now);
        }
    }

    /// A limiter with nothing spent, and the same settings, clock and counters.
    fn sibling(&self) -> Self {
        let schedule = Schedule::new(&self.state.lock().schedule.settings);
        Self {
            credit: Credit::new(),
            per: AtomicU64::new(self.per()),
            computed_rate: AtomicU64::new(u64::MAX),
            clock: self.clock.clone(),
            is_keyed: true,
            is_overflow: false,
            key: None,
            reporter: Arc::clone(&self.reporter),
            counters: self.counters.clone(),
            state: Mutex::new(LimiterState { schedule, loan: None }),
        }
    }

    /// Reads the log as of now. It makes no offers and so wakes nobody: the keys' lock is held.
    fn read_log<R>(&self, read: impl FnOnce(&Log) -> R) -> R {
        let (result, _nobody) = self.lock(|schedule, now| {
            schedule.log.expire(now);
            read(&schedule.log)
        });
        result
    }

    /// Reads the schedule as of now.
    pub(super) fn read<R>(&self, read: impl FnOnce(&Schedule, Nanos) -> R) -> R {
        self.update(|schedule, now| {
            schedule.advance(now);
            read(schedule, now)
        })
    }

    #[inline(never)]
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut Schedule, Nanos) -> R) -> R {
        let (result, to_wake) = self.lock(change);
        to_wake.into_iter().for_each(Waker::wake);
        result
    }

    /// The only way to the schedule: it calls in the credit first, and lends anew after. It also
    /// gives the waiters to wake.
    pub(super) fn lock<R>(
        &self,
        change: impl FnOnce(&mut Schedule, Nanos) -> R,
    ) -> (R, Vec<Waker>) {
        let LimiterState { schedule, loan } = &mut *self.state.lock();
        let used = loan.take().map(|loan| self.credit.close(loan));
        // Read under the lock and after the credit is closed, so that no token is dated too early.
        let now = self.clock.now();
        if let Some(used) = used {
            schedule.held = used.held;
            for (tokens, time) in [(used.dated, now.min(used.until)), (used.undated, now)] {
                if tokens > 0 {
                    schedule.log.spend(tokens, time);
                }
            }
        }
        if schedule.settings.shared || schedule.share.is_some() {
            self.follow(schedule, now);
        }
        let result = change(schedule, now);
        schedule.let_share_ask();
        if let Some(until) = schedule.log.slice_end(now)
            && schedule.share.is_none()
            && schedule.waiting() == 0
        {
            self.credit.set_rate(schedule.log.rate(), self.per());
            *loan = self.credit.open(schedule.available(), schedule.held, until);
        }
        (result, std::mem::take(&mut schedule.to_wake))
    }
}

impl Policy for RateLimitSettings {
    type Stats = RateLimitStats;
    type Core = Limiter;
}

impl KeyedPolicy for RateLimitSettings {
    type KeyState = u64;

    fn key_state(limiter: &Limiter) -> u64 {
        limiter.available()
    }
}

impl Core<RateLimitSettings> for Limiter {
    const CAN_PACK: bool = true;

    fn new(settings: &RateLimitSettings, reporter: Arc<Reporter>, keyed: bool) -> Self {
        let mut schedule = Schedule::new(settings);
        if !keyed {
            schedule.log.reserve();
        }
        Self {
            credit: Credit::new(),
            per: AtomicU64::new(nanos(settings.per)),
            computed_rate: AtomicU64::new(u64::MAX),
            clock: Clock::start(),
            is_keyed: keyed,
            is_overflow: false,
            key: None,
            reporter,
            counters: Counters::default(),
            state: Mutex::new(LimiterState { schedule, loan: None }),
        }
    }

    fn reconfigure(&self, settings: &RateLimitSettings, deferred: &mut Deferred) {
        let ((), to_wake) = self.lock(|schedule, now| {
            schedule.reconfigure(settings, now);
            self.per.store(nanos(settings.per), Relaxed);
            if !self.is_keyed {
                schedule.log.reserve();
            }
        });
        deferred.wakers.extend(to_wake);
    }

    fn set_computed_limit(&self, rate: u32) {
        if self.computed_rate.load(Relaxed) != u64::from(rate) {
            self.update(|schedule, now| {
                // Keys that share it can have different rates. While it is in use, the lowest holds.
                let ceiling =
                    schedule.computed_rate.filter(|_| self.is_overflow && schedule.is_in_use(now));
                let rate = ceiling.map_or(rate, |ceiling| ceiling.min(rate));
                self.computed_rate.store(rate.into(), Relaxed);
                schedule.set_computed_rate(Some(rate), now);
            });
        }
    }

    fn stats(&self, keys: &[&Self]) -> RateLimitStats {
        let limiters = || keys.iter().copied().chain([self]);
        let has_rate = |limiter: &&Self| limiter.state.lock().schedule.rate() > 0;
        RateLimitStats {
            available: limiters().filter(has_rate).map(Self::available).min().unwrap_or_default(),
            waiting: limiters().map(|limiter| limiter.state.lock().schedule.waiting()).sum(),
            admitted: self.counters.total(|counts| &counts.admitted),
            rejected: self.counters.total(|counts| &counts.rejected),
        }
    }

    fn label(&mut self) {
        self.counters = self.counters.branch();
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        Self { key: Some(Arc::clone(key)), ..self.sibling() }
    }

    fn retention(&self) -> Retention {
        let until = self.read_log(Log::spent_until);
        until.map_or(Retention::None, |until| Retention::Until(self.clock.instant(until)))
    }

    /// A key that is shared with a fleet is not packed, as it also has a lease to remember.
    fn pack(&self) -> Option<Packed> {
        let (packed, _nobody) = self.lock(|schedule, _| {
            let entries = schedule.share.is_none().then(|| schedule.log.pack())??;
            Some(Packed { entries, computed_rate: schedule.computed_rate })
        });
        packed
    }

    fn unpack(&mut self, packed: Packed) {
        let schedule = &mut self.state.lock().schedule;
        schedule.set_computed_rate(packed.computed_rate, self.clock.now());
        schedule.log.unpack(packed.entries);
    }

    fn has_expired(&self, packed: &Packed, now: Instant) -> bool {
        let now = self.clock.moment(now);
        packed.entries.last().is_none_or(|newest| newest.time.saturating_add(self.per()) <= now)
    }

    fn for_sharing(&self) -> Option<Self> {
        Some(Self { is_overflow: true, ..self.sibling() })
    }

    /// Nobody knows which of the shared tokens were this key's, so it takes them all.
    fn inherit(&mut self, shared: &Self) {
        if let Some((tokens, time)) = shared.read_log(Log::spent) {
            let schedule = &mut self.state.lock().schedule;
            schedule.log.spend(tokens, time);
            schedule.accounted_until = Some(time);
        }
    }
}
