//! What a layer and its services have in common.

use std::sync::Arc;

use super::instances::Instances;
use super::rules::LayerRules;

pub(super) struct Shared<Style, K, I, F, R> {
    pub(super) instances: Arc<Instances>,
    pub(super) backpressure: bool,
    pub(super) key: K,
    /// Apart, since a response's body may keep them.
    pub(super) rules: Arc<LayerRules<Style, I, F, R>>,
}
