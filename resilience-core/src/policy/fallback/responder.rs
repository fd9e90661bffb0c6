//! The running state of one function's fallback: its counters, and its cache of last good values.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::settings::FallbackSettings;
use super::stale::{KeptKey, StaleCache, StaleSlot};
use crate::observe::event::{EventKind, Withheld};
use crate::observe::reporter::Reporter;
use crate::outcome::Outcome;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::{self, Describe, DescribeValue, ErrorText};
use crate::policy::kind::FallbackForm;
use crate::policy::{Core, Deferred, Policy};
use crate::util::clock::nanos;
use crate::util::counters::{Counter, Counters};
use crate::util::sync::AtomicU64;

#[derive(Default)]
struct FallbackCounts {
    calls: Counter,
    served_fn: Counter,
    served_value: Counter,
    served_error: Counter,
    served_stale: Counter,
    unanswered: Counter,
}

impl FallbackCounts {
    fn served(&self, form: FallbackForm) -> &Counter {
        match form {
            FallbackForm::Function => &self.served_fn,
            FallbackForm::Value => &self.served_value,
            FallbackForm::Error => &self.served_error,
            FallbackForm::Stale => &self.served_stale,
        }
    }
}

/// What a fallback has served.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FallbackStats {
    /// All calls of the function that ended, with or without the fallback.
    pub calls: u64,
    /// All calls that the `fn` form answered with a value.
    pub served_fn: u64,
    /// All calls that the `value` form answered.
    pub served_value: u64,
    /// All calls that the `error` form answered.
    pub served_error: u64,
    /// All calls that a last good value answered.
    pub served_stale: u64,
    /// All calls that failed and were given no value, those that the `error` form converted included.
    pub unanswered: u64,
    /// How old the last good value was that was served last. `None` if none has been.
    pub stale_age: Option<Duration>,
    /// The last good values that are held, some of which may be too old to serve.
    pub stale_entries: u64,
}

impl FallbackStats {
    /// All calls that any form answered.
    pub fn served(&self) -> u64 {
        self.served_fn + self.served_value + self.served_error + self.served_stale
    }
}

/// The fallback of one function.
pub struct Responder {
    cache: Option<Arc<StaleCache>>,
    reporter: Arc<Reporter>,
    counters: Counters<FallbackCounts>,
    /// [`FallbackStats::stale_age`] in nanoseconds.
    stale_age: AtomicU64,
}

impl Responder {
    /// Gives the caller's result, or the failure that the fallback is to answer.
    #[inline]
    pub fn triage<T, E>(
        &self,
        outcome: Outcome<T, E>,
        only_unavailable: bool,
    ) -> ControlFlow<Result<T, E>, Cause<T, E>> {
        self.counters.count(|counts| &counts.calls);
        match outcome {
            Outcome::Success(value) => Break(Ok(value)),
            Outcome::Ignored(error) => Break(Err(error)),
            Outcome::Failed(Cause::Error(error)) if only_unavailable => {
                Break(Err(self.let_through(error)))
            }
            Outcome::Failed(Cause::BadValue(value)) if only_unavailable => {
                Break(Ok(self.let_through(value)))
            }
            Outcome::Failed(cause) => Continue(cause),
        }
    }

    /// Keeps the last good value, and puts it in the place of a failure where it can.
    pub(crate) fn or_stale<S: KeptKey, A: KeptKey, T, E>(
        &self,
        outcome: Outcome<T, E>,
        only_unavailable: bool,
        slot: StaleSlot<'_, S, A>,
        may_serve: &mut dyn FnMut() -> bool,
        describe: Describe<E>,
        of_value: DescribeValue<'_, T>,
    ) -> Outcome<T, E>
    where
        T: Clone + Send + Sync + 'static,
    {
        match &outcome {
            Outcome::Success(value) => slot.store(value),
            // The dependency has answered, and not with the value.
            Outcome::Ignored(_) => slot.withdraw(),
            Outcome::Failed(cause) => {
                if outcome.wants_fallback(only_unavailable)
                    && let Some((value, age)) = slot.load().filter(|_| may_serve())
                {
                    self.stale_age.store(nanos(age), Relaxed);
                    let text = || Some(failure_text::of_cause(cause, describe, of_value));
                    self.served(FallbackForm::Stale, &text);
                    return Outcome::Success(value);
                }
            }
        }
        outcome
    }

    /// The last good values, if the function has `stale`.
    pub(crate) fn cache(&self) -> Option<&Arc<StaleCache>> {
        self.cache.as_ref()
    }

    /// Counts a failure that gets no value, and hands it back.
    pub fn let_through<F>(&self, failure: F) -> F {
        self.counters.count(|counts| &counts.unanswered);
        failure
    }

    /// The `value` form answers `cause`.
    #[cold]
    #[allow(clippy::needless_pass_by_value, reason = "it must be dropped before the value awaits")]
    pub fn serve_value<T, E>(
        &self,
        cause: Cause<T, E>,
        describe: Describe<E>,
        of_value: DescribeValue<'_, T>,
    ) {
        self.served(FallbackForm::Value, &|| {
            Some(failure_text::of_cause(&cause, describe, of_value))
        });
    }

    /// The `error` form converts `cause`.
    pub fn serve_error(&self, cause: &Unavailable) {
        self.served(FallbackForm::Error, &|| Some(cause.to_string()));
    }

    /// Counts and announces an answer to a failure.
    pub(super) fn served(&self, form: FallbackForm, cause: &dyn Fn() -> Option<String>) {
        self.counters.count(|counts| counts.served(form));
        self.reporter.emit_caused(&EventKind::FallbackServed(form), cause);
    }

    pub(super) fn failed(&self, error: ErrorText<'_>) {
        self.reporter.emit_failure(&EventKind::FallbackFailed, error);
    }

    /// Announces a value that would have faked a success.
    pub(crate) fn withhold(&self) {
        self.reporter.emit(None, &EventKind::Withheld(Withheld::FallbackValue));
    }
}

impl Policy for FallbackSettings {
    type Stats = FallbackStats;
    type Core = Responder;
}

impl Core<FallbackSettings> for Responder {
    fn new(settings: &FallbackSettings, reporter: Arc<Reporter>, keyed: bool) -> Self {
        Self {
            cache: keyed.then(|| StaleCache::new(settings)),
            reporter,
            counters: Counters::default(),
            stale_age: AtomicU64::new(0),
        }
    }

    fn reconfigure(&self, settings: &FallbackSettings, deferred: &mut Deferred) {
        if let Some(cache) = &self.cache {
            cache.reconfigure(settings, deferred);
        }
    }

    fn stats(&self, _keys: &[&Self]) -> FallbackStats {
        let served = |form: FallbackForm| self.counters.total(|counts| counts.served(form));
        let served_stale = served(FallbackForm::Stale);
        FallbackStats {
            served_fn: served(FallbackForm::Function),
            served_value: served(FallbackForm::Value),
            served_error: served(FallbackForm::Error),
            served_stale,
            unanswered: self.counters.total(|counts| &counts.unanswered),
            stale_age: (served_stale > 0)
                .then(|| Duration::from_nanos(self.stale_age.load(Relaxed))),
            calls: self.counters.total(|counts| &counts.calls),
            stale_entries: self.cache.as_deref().map_or(0, StaleCache::len) as u64,
        }
    }
}
