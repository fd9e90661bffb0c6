//! What the status page says of a circuit breaker, and what it offers to do.

mod condition;
#[cfg(feature = "chaos")]
mod drill;
mod holder;
mod offers;
mod window;

use super::breaker::Breaker;
use super::common::Action;
use super::settings::CircuitBreakerSettings;
use crate::admin::status_text::{Case, HasStatusText, KeyFinding, Offer, StatusText, words};
use crate::policy::Core;

impl Breaker {
    pub(crate) fn latest_action(&self) -> Option<Action> {
        self.common.latest_action().clone()
    }
}

impl HasStatusText for CircuitBreakerSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        condition::Signs::watched(stats)
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let status = holder::add_to(condition::status_text(case), case);
        #[cfg(feature = "chaos")]
        let status = drill::add_to(status, case);
        status
    }

    fn offers(case: &Case<'_, Self>) -> Vec<Offer> {
        let offers = offers::controls(case, None).into_iter();
        #[cfg(feature = "chaos")]
        let offers = offers.chain([drill::offer(case)]);
        offers.collect()
    }

    fn key_status_text(case: &Case<'_, Self>, key: &str, breaker: &Self::Core) -> KeyFinding {
        let stats = breaker.stats(&[]);
        let mut notes = holder::of_key(case, &stats);
        notes.extend(condition::outage(&stats));
        let offers = offers::controls(case, Some((key, &stats)));
        let error = condition::present_error(&stats).map(Into::into);
        KeyFinding { state: words::state(stats.state).into(), notes, error, offers }
    }
}
