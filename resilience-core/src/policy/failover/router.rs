//! The running state of one failover. It counts and reports what its calls do.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::FailoverSettings;
use crate::observe::event::{EventKind, Withheld};
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::outcome::failure_text::ErrorText;
use crate::policy::{Core, Deferred, Policy};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::AtomicU32;

#[derive(Default)]
struct FailoverCounts {
    answered_by_first: Counter,
    answered_by_later: Counter,
    failed: Counter,
    refused: Counter,
    after_failure: Counter,
    after_refusal: Counter,
    withheld: Counter,
}

/// A failover's counters. Under a retry, each of its attempts is one call. A call that is dropped is in
/// none of the counters for calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailoverStats {
    /// All calls that their first target answered, with a success or an ignored error.
    pub answered_by_first: u64,
    /// All calls that were answered after they had moved on.
    pub answered_by_later: u64,
    /// All calls that ended in a failure of a target.
    pub failed: u64,
    /// All calls that every target refused, or that had no target.
    pub refused: u64,
    /// All moves to the next target after a failure.
    pub after_failure: u64,
    /// All moves to the next target after a refusal.
    pub after_refusal: u64,
    /// All moves that were not made because the function is not `idempotent`.
    pub withheld: u64,
}

/// One failover.
pub struct Router {
    max_targets: AtomicU32,
    pub(crate) reporter: Arc<Reporter>,
    counters: Counters<FailoverCounts>,
}

impl Router {
    #[inline]
    pub(crate) fn max_targets(&self) -> usize {
        self.max_targets.load(Relaxed) as usize
    }

    /// The answer to a call that has no targets.
    pub(crate) fn refuse(&self) -> Unavailable {
        self.reporter.refuse(None, UnavailableKind::NoTargets, None)
    }

    /// A call leaves its target, which is the given one of that call. A refusal has been reported by the
    /// gate that made it.
    pub(crate) fn move_on(&self, target: u32, outcome: OutcomeKind, error: ErrorText<'_>) {
        if outcome == OutcomeKind::Refused {
            return self.counters.count(|counts| &counts.after_refusal);
        }
        self.counters.count(|counts| &counts.after_failure);
        self.reporter.emit_failure(&EventKind::FailingOver { target }, error);
    }

    /// A call has another target, where it could do its work twice.
    pub(crate) fn withhold(&self, error: ErrorText<'_>) {
        self.counters.count(|counts| &counts.withheld);
        self.reporter.emit_failure(&EventKind::Withheld(Withheld::Failover), error);
    }

    #[inline]
    pub(crate) fn end(&self, outcome: OutcomeKind, has_moved: bool) {
        self.counters.count(|counts| match outcome {
            OutcomeKind::Refused => &counts.refused,
            _ if outcome.is_failure() => &counts.failed,
            _ if has_moved => &counts.answered_by_later,
            _ => &counts.answered_by_first,
        });
    }
}

impl Policy for FailoverSettings {
    type Stats = FailoverStats;
    type Core = Router;
}

impl Core<FailoverSettings> for Router {
    fn new(settings: &FailoverSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        let max_targets = AtomicU32::new(settings.max_targets);
        Self { max_targets, reporter, counters: Counters::default() }
    }

    fn reconfigure(&self, settings: &FailoverSettings, _deferred: &mut Deferred) {
        self.max_targets.store(settings.max_targets, Relaxed);
    }

    fn stats(&self, _keys: &[&Self]) -> FailoverStats {
        FailoverStats {
            answered_by_first: self.counters.total(|counts| &counts.answered_by_first),
            answered_by_later: self.counters.total(|counts| &counts.answered_by_later),
            failed: self.counters.total(|counts| &counts.failed),
            refused: self.counters.total(|counts| &counts.refused),
            after_failure: self.counters.total(|counts| &counts.after_failure),
            after_refusal: self.counters.total(|counts| &counts.after_refusal),
            withheld: self.counters.total(|counts| &counts.withheld),
        }
    }
}
