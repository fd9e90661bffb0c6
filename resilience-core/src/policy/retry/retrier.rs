//! The running state of one retry. After each failed attempt it decides whether to try again, and after
//! what delay, or else why it gives up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::RetrySettings;
use crate::algorithm::budget::{Budget, BudgetTerms};
use crate::observe::event::{EventKind, GiveUp, Withheld};
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::ErrorText;
use crate::policy::{Core, Deferred, Policy};
use crate::util::clock;
use crate::util::counters::{Counter, Counters};
use crate::util::sync::{AtomicBool, AtomicU32, Mutex};

const RESERVE: f64 = 100.0;

fn terms(percent: u32) -> BudgetTerms {
    BudgetTerms { percent, reserve: RESERVE, refill_in_a_second: 1.0, recent_seconds: 10.0 }
}

#[derive(Default)]
struct RetryCounts {
    successes_without_retry: Counter,
    successes_with_retry: Counter,
    failures_without_retry: Counter,
    failures_with_retry: Counter,
    ignored: Counter,
    retries: Counter,
    give_ups: [Counter; GiveUp::ALL.len()],
}

/// A retry's counters. A call that is dropped is in none of those for calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RetryStats {
    /// All calls that succeeded at the first attempt.
    pub successes_without_retry: u64,
    /// All calls that succeeded at a later attempt.
    pub successes_with_retry: u64,
    /// All calls that failed after one attempt.
    pub failures_without_retry: u64,
    /// All calls that failed after several attempts.
    pub failures_with_retry: u64,
    /// All calls that ended in an ignored error.
    pub ignored: u64,
    /// All retries that were scheduled.
    pub retries: u64,
    /// All retries that the budget denied.
    pub budget_exhausted: u64,
    /// The retries left in the budget, if there is one.
    pub budget_left: Option<u32>,
    give_ups: [u64; GiveUp::ALL.len()],
}

impl RetryStats {
    /// All calls that failed and were not tried again for this reason. Each failed call has one.
    pub fn gave_up(&self, why: GiveUp) -> u64 {
        self.give_ups[why as usize]
    }
}

/// One retry.
pub struct Retrier {
    // What a healthy call needs of the settings.
    attempts: AtomicU32,
    limits_elapsed: AtomicBool,

    settings: Mutex<RetrySettings>,
    budget: Budget,
    pub(crate) reporter: Arc<Reporter>,
    counters: Counters<RetryCounts>,
}

/// The attempts of one call.
pub(crate) struct Attempts {
    /// Fixed at the start: the last attempt is given the arguments themselves, not clones.
    total: u32,
    /// The current attempt, and all that could follow it.
    left: u32,
    began: Option<Instant>,
}

impl Attempts {
    /// The number of the current one, from 1.
    pub(crate) fn current(&self) -> u32 {
        self.total - self.left + 1
    }

    /// Whether another attempt could follow the current one.
    #[inline]
    pub(crate) fn may_repeat(&self) -> bool {
        self.left > 1
    }

    #[inline]
    pub(crate) fn has_repeated(&self) -> bool {
        self.left < self.total
    }
}

/// The wait before the next attempt.
#[derive(Clone, Copy)]
pub(crate) struct Delay {
    /// This alone decides whether there is time for the attempt.
    pub(crate) least: Duration,
    /// Up to this much is added at random.
    spread: Duration,
}

impl Retrier {
    /// Begins the attempts of one call.
    #[inline]
    pub(crate) fn begin(&self) -> Attempts {
        self.budget.count_call();
        let total = self.attempts.load(Relaxed);
        Attempts { total, left: total, began: self.limits_elapsed.load(Relaxed).then(clock::now) }
    }

    /// Gives up on a retry that could have done harm.
    pub(crate) fn withhold(&self, why: Withheld, error: ErrorText<'_>) {
        self.count_give_up(GiveUp::NotIdempotent);
        self.reporter.emit_failure(&EventKind::Withheld(why), error);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(clippy::inline_always, reason = "with `why` known, little of it is left")]
    pub(crate) fn give_up(&self, attempts: &Attempts, why: GiveUp, error: ErrorText<'_>) {
        self.count_give_up(why);
        let event = match why {
            GiveUp::Budget => EventKind::BudgetExhausted,
            why => EventKind::GaveUp { attempt: attempts.current(), why },
        };
        if self.reporter.has_audience(&event) {
            self.reporter.emit_failure(&event, error);
        }
    }

    /// Gives up, with no event.
    #[inline]
    pub(crate) fn count_give_up(&self, why: GiveUp) {
        self.counters.count(|counts| &counts.give_ups[why as usize]);
    }

    /// The delay after the current attempt, which is the one that the server asked for if it did.
    /// Zero asks for nothing, as a retry must not spin.
    pub(crate) fn delay(&self, attempts: &Attempts, requested: Option<Duration>) -> Delay {
        let settings = *self.settings.lock();
        match requested.filter(|delay| !delay.is_zero()) {
            Some(least) => Delay { least, spread: settings.spread(least) },
            None => Delay { least: settings.back_off(attempts.current()), spread: Duration::ZERO },
        }
    }

    /// Schedules another attempt and gives the wait before it, unless a limit forbids it.
    /// `time_left` is the time until the nearest deadline.
    pub(crate) fn schedule(
        &self,
        attempts: &mut Attempts,
        Delay { least, spread }: Delay,
        time_left: Duration,
        error: ErrorText<'_>,
    ) -> Result<Duration, GiveUp> {
        let Retrier { settings, budget, reporter, counters, .. } = self;
        let settings = *settings.lock();
        if least > settings.max_delay {
            return Err(GiveUp::ServerDelay);
        }
        let mut slack = time_left.saturating_sub(least);
        if let (Some(began), Some(limit)) = (attempts.began, settings.max_elapsed) {
            let left = limit.checked_sub(clock::now() - began + least).ok_or(GiveUp::Deadline)?;
            slack = slack.min(left);
        }
        if settings.budget.is_some_and(|percent| !budget.try_withdraw(terms(percent))) {
            return Err(GiveUp::Budget);
        }
        // The spread leaves at least half of the slack to the attempt.
        let delay = least + spread.min(slack / 2).mul_f64(fastrand::f64());
        counters.count(|counts| &counts.retries);
        reporter.emit_failure(&EventKind::Retrying { attempt: attempts.current(), delay }, error);
        attempts.left -= 1;
        Ok(delay)
    }

    #[inline]
    pub(crate) fn end(&self, attempts: &Attempts, outcome: OutcomeKind) {
        if outcome == OutcomeKind::Dropped {
            return;
        }
        self.counters.count(|counts| match (outcome, attempts.has_repeated()) {
            (OutcomeKind::Success, false) => &counts.successes_without_retry,
            (OutcomeKind::Success, true) => &counts.successes_with_retry,
            (OutcomeKind::Ignored, _) => &counts.ignored,
            (_, false) => &counts.failures_without_retry,
            (_, true) => &counts.failures_with_retry,
        });
    }
}

impl Policy for RetrySettings {
    type Stats = RetryStats;
    type Core = Retrier;
}

impl Core<RetrySettings> for Retrier {
    fn new(settings: &RetrySettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        Self {
            attempts: AtomicU32::new(settings.attempts),
            limits_elapsed: AtomicBool::new(settings.max_elapsed.is_some()),
            settings: Mutex::new(*settings),
            budget: Budget::starting_with(RESERVE),
            reporter,
            counters: Counters::default(),
        }
    }

    fn reconfigure(&self, settings: &RetrySettings, _deferred: &mut Deferred) {
        *self.settings.lock() = *settings;
        self.attempts.store(settings.attempts, Relaxed);
        self.limits_elapsed.store(settings.max_elapsed.is_some(), Relaxed);
    }

    fn stats(&self, _keys: &[&Self]) -> RetryStats {
        let give_ups =
            GiveUp::ALL.map(|why| self.counters.total(|counts| &counts.give_ups[why as usize]));
        let budget = self.settings.lock().budget;
        RetryStats {
            give_ups,
            successes_without_retry: self.counters.total(|counts| &counts.successes_without_retry),
            successes_with_retry: self.counters.total(|counts| &counts.successes_with_retry),
            failures_without_retry: self.counters.total(|counts| &counts.failures_without_retry),
            failures_with_retry: self.counters.total(|counts| &counts.failures_with_retry),
            ignored: self.counters.total(|counts| &counts.ignored),
            retries: self.counters.total(|counts| &counts.retries),
            budget_exhausted: give_ups[GiveUp::Budget as usize],
            budget_left: budget.map(|percent| self.budget.left(terms(percent))),
        }
    }
}
