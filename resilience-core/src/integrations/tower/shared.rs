//! What a layer and its services have in common.

use std::sync::Arc;

use super::instances::Instances;
use super::rules::LayerRules;

pub(super) struct Shared<Style, K, I, F, R, Q> {
    pub(super) instances: Arc<Instances>,
    pub(super) backpressure: bool,
    pub(super) key: K,
    /// The closures for the priority and the tenant.
    pub(super) rank: Q,
    /// Apart, since a response's body may keep them.
    pub(super) rules: Arc<LayerRules<Style, I, F, R>>,
}
