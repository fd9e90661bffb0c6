//! The public descriptions of a fleet and its replicas.

use std::collections::BTreeMap;

use crate::policy::circuit_breaker::state::State;

/// How a replica stands with its fleet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FleetStatus {
    /// The fleet's name.
    pub name: String,
    /// The server's host and port.
    pub server: String,
    /// This replica's name.
    pub replica: String,
    /// Whether its latest exchange worked. If not, it goes on alone.
    pub is_connected: bool,
    /// The replicas as last known, itself and the silent ones included.
    pub replicas: u32,
    /// Those that have not been heard from for 3 s. They are forgotten after 15 s.
    pub silent: u32,
    /// Why it is alone; or else what keeps one breaker or rate limit, or some replicas, from sharing.
    pub problem: Option<String>,
    /// A setting of the server that can lose the fleet's data, such as its eviction policy.
    pub warning: Option<String>,
}

/// One replica of a fleet, as it last described itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replica {
    /// See [`Fleet::replica_name`](crate::Fleet::replica_name).
    pub name: String,
    /// Whether it is the one that asked.
    pub is_self: bool,
    /// Whether it has not been heard from for 3 s.
    pub is_silent: bool,
    /// Up to 200 of its breakers that are not closed. A keyed one is open while a shared key is.
    pub breakers: BTreeMap<String, State>,
    /// The breakers for which it has the fleet's turn to probe.
    pub probing: Vec<String>,
}
