//! The gates of one request.

use std::sync::Arc;

use super::instances::{Instances, Leases};
use crate::call::{Inbound, Lineup, Policies, Streaming};

/// How much of a response belongs to the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Head,
    /// The verdict waits for them, but the permit and the timeout do not.
    Trailers,
    Body,
}

pub struct Leased {
    pub(super) instances: Arc<Instances>,
    /// If it has a key.
    pub(super) leases: Option<Leases>,
    pub(super) inbound: Option<Inbound>,
    pub(super) extent: Extent,
}

impl Policies for Leased {
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        let Instances { circuit_breaker, rate_limit, bulkhead, timeout } = &*self.instances;
        circuit_breaker.join(lineup);
        rate_limit.join(lineup);
        bulkhead.join(lineup);
        timeout.join(lineup);
        // Each takes the place of its name's own state.
        self.leases.join(lineup);
        self.inbound.join(lineup);
        // Only a breaker has a use for trailers.
        if self.extent == Extent::Body
            || self.extent == Extent::Trailers && circuit_breaker.is_some()
        {
            Streaming.join(lineup);
        }
    }
}
