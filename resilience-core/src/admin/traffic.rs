//! The lifetime totals of every instance.

use crate::kind::{PolicyKind, with_policy};
use crate::readout::{Readout, Traffic};
use crate::registry::{Listed, Snapshot};

pub(super) type InstanceId = (PolicyKind, &'static str);

pub(super) fn totals(snapshot: &Snapshot) -> impl Iterator<Item = (InstanceId, Traffic)> {
    PolicyKind::all().flat_map(|kind| with_policy!(kind, P => totals_of::<P>(snapshot)))
}

fn totals_of<P: Listed + Readout>(snapshot: &Snapshot) -> Vec<(InstanceId, Traffic)> {
    let instances = P::listed(snapshot).iter();
    instances.map(|instance| ((P::KIND, instance.name), P::traffic(&instance.stats))).collect()
}
