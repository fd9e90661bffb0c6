//! What the status page says of a circuit breaker, and what it offers to do.

mod condition;
#[cfg(feature = "chaos")]
mod drill;
mod holder;
mod offers;
mod window;

use super::settings::CircuitBreakerSettings;
use crate::admin::diagnosis::{Case, Diagnose, Diagnosis, KeyFinding, Offer, words};
use crate::policy::Core;

impl Diagnose for CircuitBreakerSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        condition::Signs::watched(stats)
    }

    fn diagnose(case: &Case<'_, Self>) -> Diagnosis {
        let diagnosis = holder::add_to(condition::diagnose(case), case);
        #[cfg(feature = "chaos")]
        let diagnosis = drill::add_to(diagnosis, case);
        diagnosis
    }

    fn offers(case: &Case<'_, Self>) -> Vec<Offer> {
        let offers = offers::controls(case, None).into_iter();
        #[cfg(feature = "chaos")]
        let offers = offers.chain([drill::offer(case)]);
        offers.collect()
    }

    fn diagnose_key(case: &Case<'_, Self>, key: &str, breaker: &Self::Core) -> KeyFinding {
        let stats = breaker.stats(&[]);
        let mut notes: Vec<_> = holder::of_key(case, &stats).into_iter().collect();
        notes.extend(condition::outage(&stats));
        let offers = offers::controls(case, Some(key));
        let error = stats.error.as_deref().map(Into::into);
        KeyFinding { state: words::state(stats.state).into(), notes, error, offers }
    }
}
