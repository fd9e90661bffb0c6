//! The running state of one hedge. It says how long an attempt runs alone, from a written delay or from
//! recent latencies, and whether the budget allows another attempt.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::HedgeSettings;
use crate::algorithm::budget::{Budget, BudgetTerms};
use crate::algorithm::histogram::Histogram;
use crate::observe::event::EventKind;
use crate::observe::reporter::Reporter;
use crate::policy::{Core, Deferred, Policy};
use crate::settings::Timing;
use crate::util::clock::{self, nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::{AtomicU64, Mutex};

const RESERVE: f64 = 10.0;
/// What a timer may take on a busy runtime, however short `after` is.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const PERCENTILE: u32 = 95;
/// So many samples have one beyond the percentile. It is read anew after as many more.
const SAMPLES: u64 = 20;

#[derive(Default)]
struct HedgeCounts {
    calls: Counter,
    hedges: Counter,
    wins: Counter,
    budget_exhausted: Counter,
}

/// A hedge's counters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HedgeStats {
    /// How long an attempt now runs alone. `None` while `"auto"` has seen too few calls.
    pub after: Option<Duration>,
    /// All calls. Under a retry, each of its attempts is one.
    pub calls: u64,
    /// All further attempts that started.
    pub hedges: u64,
    /// Those of them that answered their call.
    pub wins: u64,
    /// All hedges that the budget denied.
    pub budget_exhausted: u64,
    /// The hedges left in the budget, if there is one.
    pub budget_left: Option<u32>,
}

/// One hedge.
pub struct Hedger {
    /// [`HedgeState::after`] in nanoseconds, or zero.
    after: AtomicU64,
    state: Mutex<HedgeState>,
    budget: Budget,
    pub(crate) reporter: Arc<Reporter>,
    counters: Counters<HedgeCounts>,
}

struct HedgeState {
    settings: HedgeSettings,
    latencies: Histogram,
    samples: u64,
}

impl HedgeState {
    fn after(&self) -> u64 {
        match self.settings.after {
            Timing::Fixed(after) => nanos(after),
            _ if self.samples < SAMPLES => 0,
            _ => self.latencies.percentile(PERCENTILE).unwrap_or(0),
        }
    }
}

impl Hedger {
    #[inline]
    pub(crate) fn begin(&self) {
        self.counters.count(|counts| &counts.calls);
    }

    /// Hears that a first attempt waits. One that does not, such as a cache hit, earns no hedge: it is
    /// no load on the dependency.
    #[inline]
    pub(crate) fn note_waiting(&self) {
        self.budget.count_call();
    }

    /// How long an attempt runs alone, if that is known.
    #[inline]
    pub(crate) fn after(&self) -> Option<Duration> {
        let after = self.after.load(Relaxed);
        (after != 0).then(|| Duration::from_nanos(after))
    }

    /// Hears that a first attempt is over, which `began` to wait then. One that has lost counts as
    /// answered now: that is beyond the percentile too, which is all that matters.
    #[inline]
    pub(crate) fn end_first(&self, began: Option<Instant>, is_answered: bool) {
        match began {
            Some(began) if is_answered => self.learn(clock::now() - began),
            // It has earned its share, and gives no sample that would date it.
            Some(_) => self.date_calls(),
            None => {}
        }
    }

    fn learn(&self, took: Duration) {
        let mut state = self.state.lock();
        state.latencies.add(nanos(took));
        state.samples += 1;
        if state.samples.is_multiple_of(SAMPLES) {
            self.after.store(state.after(), Relaxed);
            drop(state);
            self.date_calls();
        }
    }

    /// Lets what the calls so far have earned begin to fade.
    fn date_calls(&self) {
        let terms = self.terms(&self.state.lock().settings);
        if let Some(terms) = terms {
            self.budget.catch_up(terms);
        }
    }

    /// Hedges come when a dependency slows down, so little may be saved up for that moment. But most of
    /// what a call earns must last until those that began with it are due.
    fn terms(&self, settings: &HedgeSettings) -> Option<BudgetTerms> {
        let after = self.after().map_or(1.0, |after| after.max(SHORTEST_WAIT).as_secs_f64());
        Some(BudgetTerms {
            percent: settings.budget?,
            reserve: RESERVE,
            refill_in_a_second: 0.0,
            recent_seconds: 2.0 * after,
        })
    }

    /// Whether a call may start this attempt, counted from 1. It is paid for if so.
    pub(crate) fn allows(&self, attempt: u32) -> bool {
        let settings = self.state.lock().settings;
        if attempt > settings.attempts {
            return false;
        }
        let Some(terms) = self.terms(&settings) else { return true };
        let is_paid = self.budget.try_withdraw(terms);
        if !is_paid {
            // So many slow calls are an overload, and get no hedge for as long as they keep coming.
            self.budget.empty();
            self.counters.count(|counts| &counts.budget_exhausted);
            self.reporter.emit(None, &EventKind::BudgetExhausted);
        }
        is_paid
    }

    /// For a hedge that was allowed, and could not start.
    pub(crate) fn refund(&self) {
        self.budget.refund();
    }

    pub(crate) fn announce(&self, attempt: u32) {
        self.counters.count(|counts| &counts.hedges);
        self.reporter.emit(None, &EventKind::Hedging { attempt });
    }

    pub(crate) fn count_win(&self) {
        self.counters.count(|counts| &counts.wins);
    }
}

impl Policy for HedgeSettings {
    type Stats = HedgeStats;
    type Core = Hedger;
}

impl Core<HedgeSettings> for Hedger {
    fn new(settings: &HedgeSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        let state = HedgeState { settings: *settings, latencies: Histogram::new(), samples: 0 };
        Self {
            after: AtomicU64::new(state.after()),
            state: Mutex::new(state),
            budget: Budget::starting_with(RESERVE),
            reporter,
            counters: Counters::default(),
        }
    }

    fn reconfigure(&self, settings: &HedgeSettings, _deferred: &mut Deferred) {
        let mut state = self.state.lock();
        state.settings = *settings;
        self.after.store(state.after(), Relaxed);
    }

    fn stats(&self, _keys: &[&Self]) -> HedgeStats {
        let terms = self.terms(&self.state.lock().settings);
        HedgeStats {
            after: self.after(),
            calls: self.counters.total(|counts| &counts.calls),
            hedges: self.counters.total(|counts| &counts.hedges),
            wins: self.counters.total(|counts| &counts.wins),
            budget_exhausted: self.counters.total(|counts| &counts.budget_exhausted),
            budget_left: terms.map(|terms| self.budget.left(terms)),
        }
    }
}
