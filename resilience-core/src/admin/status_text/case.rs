//! The trait by which a policy describes itself on the status page, and the data that it is given.

use super::finding::StatusText;
use super::offer::Offer;
use super::text::Text;
use super::trend::Trend;
use crate::observe::metrics::{Metrics, Traffic, View};
use crate::policy::Policy;
use crate::settings::Source;

pub(crate) trait HasStatusText: Metrics {
    /// The chart's word for [`Traffic::intervened`].
    const INTERVENED: &'static str;
    /// The chart's word for [`Traffic::failed`].
    const FAILED: &'static str = "failed";

    /// The lifetime counters whose [`Trend`]s it needs, in the order of [`Case::trends`].
    fn watched(stats: &Self::Stats) -> Vec<u64>;

    fn status_text(case: &Case<'_, Self>) -> StatusText;

    /// What an operator can do to it.
    fn offers(_: &Case<'_, Self>) -> Vec<Offer> {
        Vec::new()
    }

    /// How one key reads. Only a policy that has keys is asked.
    fn key_status_text(_: &Case<'_, Self>, _key: &str, _: &Self::Core) -> KeyFinding {
        KeyFinding::default()
    }
}

/// One instance, now and over the last minute.
pub(crate) struct Case<'a, P: Policy> {
    pub(crate) name: &'static str,
    pub(crate) settings: &'a P,
    pub(crate) stats: &'a P::Stats,
    pub(crate) is_critical: bool,
    /// How many keys have a state, if it has keys.
    pub(crate) keys: Option<u64>,
    pub(crate) minute: Traffic,
    pub(crate) trends: &'a [Trend],
    /// The layer that the setting of this name came from.
    pub(crate) source_of: &'a dyn Fn(&str) -> Source,
}

impl<P: Policy> Case<'_, P> {
    pub(crate) fn view(&self) -> View<'_, P> {
        View { settings: self.settings, stats: self.stats, is_keyed: self.keys.is_some() }
    }

    /// Those of the first so many counters of [`HasStatusText::watched`].
    pub(crate) fn trends<const N: usize>(&self) -> [Trend; N] {
        *self.trends.first_chunk().expect("there is a trend for each watched counter")
    }
}

#[derive(Default, serde::Serialize)]
pub(crate) struct KeyFinding {
    pub(crate) state: String,
    pub(crate) notes: Vec<Text>,
    pub(crate) error: Option<String>,
    pub(crate) offers: Vec<Offer>,
}

impl From<String> for KeyFinding {
    fn from(state: String) -> Self {
        Self { state, ..Self::default() }
    }
}
