//! Passes a sample of a pool's calls to its adaptive limiter, and to the rule of `wait = "auto"`.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::adaptive::TimedCall;
use super::auto_wait::AutoWait;
use super::pool::{ALL, Pool, PoolState};
use crate::outcome::OutcomeKind;
use crate::util::clock::{self, Nanos, SECOND};

const MILLISECOND: Nanos = SECOND / 1000;

/// When a stream took its permit, in milliseconds that wrap around. A gate has no room for more.
#[derive(Clone, Copy)]
pub(super) struct TimedStream(NonZeroU32);

impl TimedStream {
    #[allow(clippy::cast_possible_truncation, reason = "only differences are used")]
    fn at(moment: Nanos) -> Self {
        Self(NonZeroU32::MIN.saturating_add((moment / MILLISECOND) as u32))
    }

    fn age(self, now: Nanos) -> Nanos {
        Nanos::from(Self::at(now).0.get().wrapping_sub(self.0.get())) * MILLISECOND
    }
}

impl Pool {
    /// Hears that a call's body is pending for the first time, and tells whether it can leave it at
    /// that. Otherwise the call must be [watched](Self::watch).
    #[inline]
    pub(crate) fn try_overlook(&self) -> bool {
        match self.untimed.load(Relaxed) {
            ALL => true,
            0 => false,
            untimed => {
                self.untimed.store(untimed - 1, Relaxed);
                true
            }
        }
    }

    /// Times a pending call, and dates it if nothing has. Its end must be told to [`Self::learn`].
    #[cold]
    pub(crate) fn watch(&self, started: &mut Option<Instant>, is_inbound: bool) -> TimedCall {
        let instant = clock::now();
        let began = self.clock.moment(*started.get_or_insert(instant));
        let (now, mut call) = (self.clock.moment(instant), TimedCall::default());
        self.adapt(now, 0, |state| {
            if let Some(limiter) = &mut state.adaptive {
                let untimed;
                (call, untimed) = limiter.begin(began, is_inbound, self.in_flight(), now);
                self.untimed.store(untimed, Relaxed);
            }
        });
        call
    }

    /// Records the end of a watched call, before its permit is released.
    pub(crate) fn learn(&self, call: TimedCall, started: Instant, outcome: OutcomeKind) {
        let (began, now) = (self.clock.moment(started), self.clock.now());
        self.adapt(now, 1, |state| {
            if let Some(auto_wait) = &mut state.auto_wait {
                auto_wait.learn(now.saturating_sub(began));
            }
            if let Some(limiter) = &mut state.adaptive {
                limiter.end(call, began, outcome, now);
            }
        });
    }

    /// Records that a watched call has opened a stream. The adaptive limiter evaluates only that.
    pub(super) fn learn_from_opening(&self, call: TimedCall, started: Instant) {
        let (began, now) = (self.clock.moment(started), self.clock.now());
        self.adapt(now, 1, |state| {
            if let Some(limiter) = &mut state.adaptive {
                limiter.end(call, began, OutcomeKind::Success, now);
            }
        });
    }

    /// Times a stream that has just opened, if it is needed as a sample.
    pub(super) fn watch_stream(&self, started: Option<Instant>) -> Option<TimedStream> {
        let began = || self.clock.moment(started.unwrap_or_else(clock::now));
        self.times_streams.load(Relaxed).then(|| TimedStream::at(began()))
    }

    /// Records how long a stream has held its permit.
    #[cold]
    pub(super) fn learn_from_stream(&self, stream: TimedStream) {
        let now = self.clock.now();
        self.adapt(now, 1, |state| {
            if let Some(auto_wait) = &mut state.auto_wait {
                auto_wait.learn(stream.age(now));
            }
        });
    }

    /// Time alone may have raised the limit.
    #[cold]
    pub(super) fn take_after_review(&self) -> bool {
        self.hold_back() && self.permits.take()
    }

    /// Tells the adaptive limiter of a call that has no permit. False if there can be none.
    pub(super) fn hold_back(&self) -> bool {
        let is_learning = self.untimed.load(Relaxed) != ALL;
        if is_learning {
            let now = self.clock.now();
            self.adapt(now, 0, |state| {
                let max = state.max().max(1);
                if let Some(limiter) = &mut state.adaptive {
                    limiter.hold_back(max, now);
                }
            });
        }
        is_learning
    }

    /// Tells the adaptive limiter something, and applies its limit. `leaving` permits are about to be freed.
    fn adapt(&self, now: Nanos, leaving: u64, tell: impl FnOnce(&mut PoolState)) {
        let mut state = self.state.lock();
        tell(&mut state);
        let (waiting, max) = (state.queue.len(), state.max().max(1));
        let needs_samples = state.auto_wait.as_deref().is_some_and(AutoWait::needs_samples);
        self.times_streams.store(needs_samples, Relaxed);
        let Some(limiter) = &mut state.adaptive else {
            if !needs_samples {
                self.untimed.store(ALL, Relaxed);
            }
            return;
        };
        if waiting > 0 {
            limiter.hold_back(max, now);
        }
        let reason = limiter.review(self.in_flight().saturating_sub(leaving), waiting, now);
        if limiter.needs_every_call() {
            self.untimed.store(0, Relaxed);
        }
        let limit = state.limit(now);
        let has_room_for_waiters = self.permits.set_limit(limit) && !state.queue.is_empty();
        drop(state);
        if has_room_for_waiters {
            self.hand_over();
        }
        if let Some(reason) = reason {
            self.reporter.log_limit(self.key.as_deref(), limit, reason.as_str());
        }
    }
}
