//! The policies and the gates of one request.

use std::sync::Arc;

use crate::call::policies::Inbound;
use crate::call::policies::PolicySet;
use crate::call::{Call, Policies, Streaming};
use crate::policy::bulkhead::BulkheadGate;
use crate::policy::circuit_breaker::BreakerGate;
use crate::policy::rate_limit::gate::RateLimitGate;
use crate::policy::timeout::Timer;
use crate::registry::Lease;
use crate::{BulkheadSettings, CircuitBreakerSettings, RateLimitSettings};

/// How much of a response belongs to the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Head,
    /// The outcome waits for them, but the permit and the timeout do not.
    Trailers,
    Body,
}

pub type LayerGates = (
    (
        Option<BreakerGate<Lease<CircuitBreakerSettings>>>,
        Option<RateLimitGate<Lease<RateLimitSettings>>>,
    ),
    Option<BulkheadGate<Lease<BulkheadSettings>>>,
);

pub type LayerCall = Call<LayerPolicies, LayerGates>;

pub struct LayerPolicies {
    pub(super) timeout: Option<Arc<Timer>>,
    pub(super) inbound: Option<Inbound>,
    pub(super) extent: Extent,
}

impl Policies for LayerPolicies {
    fn join<'a>(&'a self, set: &mut PolicySet<'a>) {
        self.timeout.join(set);
        self.inbound.join(set);
        if self.extent != Extent::Head {
            Streaming.join(set);
        }
    }
}
