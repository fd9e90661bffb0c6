//! The trait by which a policy describes itself on the status page, and the data that it is given.

use super::finding::StatusText;
use super::offer::Offer;
use super::table::Table;
use super::text::Text;
use super::trend::Trend;
use crate::observe::metrics::{Metrics, Traffic, View};
use crate::policy::Policy;
use crate::registry::Instance;
use crate::settings::Source;

pub(crate) trait HasStatusText: Metrics {
    /// The chart's word for [`Traffic::intervened`].
    const INTERVENED: &'static str;
    /// The chart's word for [`Traffic::failed`].
    const FAILED: &'static str = "failed";

    /// The lifetime counters whose [`Trend`]s it needs, in the order of [`Case::trends`].
    fn watched(stats: &Self::Stats) -> Vec<u64>;

    fn status_text(case: &Case<'_, Self>) -> StatusText;

    /// The conditions that "Recent changes" lists, for a policy that has no events of its own for them.
    /// The instance is in the first one that applies.
    fn conditions(&self) -> &'static [Condition] {
        &[]
    }

    /// The tables that an opened row adds. They may take a while to read, as few rows are opened.
    fn tables(_: &Instance<Self>) -> Vec<Table> {
        Vec::new()
    }

    /// What an operator can do to it.
    fn offers(_: &Case<'_, Self>) -> Vec<Offer> {
        Vec::new()
    }

    /// How one key reads. Only a policy that has keys is asked.
    fn key_status_text(_: &Case<'_, Self>, _key: &str, _: &Self::Core) -> KeyFinding {
        KeyFinding::default()
    }
}

/// A state that is read from the counters.
#[derive(PartialEq, Eq)]
pub(crate) struct Condition {
    /// It applies while this counter of [`HasStatusText::watched`] shows trouble. The last one of a
    /// list has `None`, and stands for calm.
    pub(crate) counter: Option<usize>,
    pub(crate) lead: &'static str,
    pub(crate) text: &'static str,
}

/// One instance, now and over the last minute.
pub(crate) struct Case<'a, P: Policy> {
    pub(crate) name: &'static str,
    pub(crate) settings: &'a P,
    pub(crate) stats: &'a P::Stats,
    pub(crate) is_critical: bool,
    /// How many keys have a state, if it has keys.
    pub(crate) keys: Option<u64>,
    pub(crate) labelled_keys: &'a [(String, P::Stats)],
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
