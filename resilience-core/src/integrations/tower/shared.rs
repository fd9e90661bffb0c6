//! What a layer, its services and their futures have in common.

use std::sync::Arc;

use super::instances::Instances;
use crate::judge::Amended;

pub(super) struct Shared<Style, K, I, F> {
    pub(super) instances: Arc<Instances>,
    pub(super) backpressure: bool,
    pub(super) key: K,
    /// The style's, with the layer's own `ignore` and `fail_if`.
    pub(super) rules: Amended<Style, I, F>,
}
