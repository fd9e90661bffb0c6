//! Reads the same few counters from an instance of any policy, for the history to sample.

use crate::admin::status_text::{Condition, HasStatusText};
use crate::observe::metrics::Traffic;
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::{Listed, Snapshot};

pub(super) type InstanceId = (PolicyKind, &'static str);

pub(super) struct TrafficReading {
    pub(super) id: InstanceId,
    /// Over its lifetime.
    pub(super) total: Traffic,
    pub(super) own_limit: Option<u64>,
    /// The lifetime counts of the troubles that its status text follows.
    pub(super) watched: Vec<u64>,
    pub(super) conditions: &'static [Condition],
}

pub(super) fn readings(snapshot: &Snapshot) -> impl Iterator<Item = TrafficReading> {
    PolicyKind::all().flat_map(|kind| with_policy!(kind, P => readings_of::<P>(snapshot)))
}

fn readings_of<P: Listed + HasStatusText>(snapshot: &Snapshot) -> Vec<TrafficReading> {
    let readings = P::listed(snapshot).iter().map(|instance| TrafficReading {
        id: (P::KIND, instance.name),
        total: P::traffic(&instance.stats),
        own_limit: P::own_limit(instance.view()).map(|limit| limit.calls),
        watched: P::watched(&instance.stats),
        conditions: instance.settings.conditions(),
    });
    readings.collect()
}
