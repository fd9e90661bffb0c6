//! The public snapshot of one instance: its settings and its counters at one moment.

use std::ops::Deref;

use super::keys::KeyStats;
use crate::policy::Policy;
use crate::settings::{SettingValue, Source};

/// One instance at one moment.
///
/// It dereferences to its [`stats`](Self::stats), so a breaker's has `.failures` and a bulkhead's
/// has `.in_flight`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstanceSnapshot<P: Policy> {
    /// Its name.
    pub name: &'static str,
    /// Its effective settings.
    pub settings: P,
    /// The same settings as a list, each with the layer that it came from.
    pub effective: Vec<EffectiveSetting>,
    /// Whether it is a breaker marked `critical`.
    pub critical: bool,
    /// The paths of the functions that use it.
    pub functions: Vec<&'static str>,
    /// The use of its keys, if it has any.
    pub keys: Option<KeyStats>,
    /// Each key that has [counters of its own](crate::guide::reference#counters-for-single-keys), with its state and those counters.
    pub labelled_keys: Vec<(String, P::Stats)>,
    /// Its state and counters.
    pub stats: P::Stats,
}

#[cfg(any(feature = "prometheus", feature = "opentelemetry"))]
impl<P: Policy> InstanceSnapshot<P> {
    pub(crate) fn view(&self) -> crate::observe::metrics::View<'_, P> {
        let Self { settings, stats, keys, .. } = self;
        crate::observe::metrics::View { settings, stats, is_keyed: keys.is_some() }
    }
}

impl<P: Policy> Deref for InstanceSnapshot<P> {
    type Target = P::Stats;

    fn deref(&self) -> &P::Stats {
        &self.stats
    }
}

/// One setting of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EffectiveSetting {
    /// Its name, as in the attribute.
    pub name: &'static str,
    /// The value in force.
    pub value: SettingValue,
    /// The layer that the value came from.
    pub source: Source,
    /// Whether the program [computes it for each call](crate::guide::reference#computed-settings). Then
    /// `value` is the configuration's ceiling on it, or [`SettingValue::Computed`] if there is none.
    pub is_computed: bool,
}
