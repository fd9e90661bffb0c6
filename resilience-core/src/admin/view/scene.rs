//! What one view is made from.

use std::collections::HashMap;

use crate::admin::access::Access;
use crate::admin::history::Lately;
use crate::admin::shared::AdminState;
use crate::admin::traffic::InstanceId;
use crate::registry::Snapshot;

pub(super) struct Scene<'a> {
    pub(super) shared: &'a AdminState,
    pub(super) access: Access,
    pub(super) snapshot: &'a Snapshot,
    pub(super) lately: &'a HashMap<InstanceId, Lately>,
    #[cfg(feature = "fleet")]
    pub(super) fleet: Option<&'a crate::admin::roster::Sighting>,
}
