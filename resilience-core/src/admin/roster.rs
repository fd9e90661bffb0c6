//! Lists the fleet's replicas for the page and `/status`. The list is cached briefly, so that readers
//! cannot load the fleet's server.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::access::Access;
use super::reach::Reach;
use crate::{FleetStatus, Membership, Registry, Replica, Snapshot};

/// All readers share one list for this long, so that they cannot load the server.
const FRESH: Duration = Duration::from_secs(1);
/// For a server that has only just stopped answering. Well within the page's own timeout.
const LIST_TIMEOUT: Duration = Duration::from_millis(500);

/// The replicas, or why they could not be listed.
type Listing = Result<Arc<[Replica]>, String>;

#[derive(Default)]
pub(super) struct Roster(Mutex<Option<(Instant, Listing)>>);

pub(super) struct Sighting {
    /// Its `problem` also tells why a connected replica has no list.
    pub(super) status: FleetStatus,
    pub(super) replicas: Option<Arc<[Replica]>>,
}

impl Roster {
    /// `None` unless the registry is in a fleet.
    pub(super) async fn look(&self, registry: &Registry) -> Option<Sighting> {
        let fleet = registry.fleet()?;
        let mut status = fleet.status();
        let mut replicas = None;
        if status.is_connected {
            match self.list(&fleet).await {
                Ok(listed) => replicas = Some(listed),
                Err(problem) => status.problem = Some(problem),
            }
        }
        Some(Sighting { status, replicas })
    }

    async fn list(&self, fleet: &Membership) -> Listing {
        let mut latest = self.0.lock().await;
        if let Some((_, listing)) = latest.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return listing.clone();
        }
        let listing = match timeout(LIST_TIMEOUT, fleet.replicas()).await {
            Ok(answer) => answer.map(Arc::from).map_err(|error| error.to_string()),
            Err(_) => Err("the server did not list the replicas within half a second".into()),
        };
        *latest = Some((Instant::now(), listing.clone()));
        listing
    }
}

impl Sighting {
    /// For `/status`.
    pub(super) fn json(&self, snapshot: &Snapshot, access: Access) -> Value {
        let status = &self.status;
        let replicas = self.replicas.as_ref().map(|all| all.iter().map(replica).collect::<Value>());
        let controls = (snapshot.circuit_breakers.iter())
            .filter_map(|breaker| Some((breaker.name, Reach::of(&breaker.stats)?.as_str())));
        let mut fleet = json!({
            "name": status.name,
            "replica": status.replica,
            "is_connected": status.is_connected,
            "has_problem": status.problem.is_some(),
            "size": status.replicas,
            "silent": status.silent,
            "replicas": replicas,
            "controls": controls.collect::<Value>(),
        });
        if access == Access::Operator {
            fleet["server"] = json!(status.server);
            fleet["problem"] = json!(status.problem);
            fleet["warning"] = json!(status.warning);
        }
        fleet
    }
}

fn replica(replica: &Replica) -> Value {
    let breakers = replica.breakers.iter().map(|(name, state)| (name.as_str(), state.as_str()));
    json!({
        "name": replica.name,
        "is_self": replica.is_self,
        "is_silent": replica.is_silent,
        "breakers": breakers.collect::<Value>(),
        "probing": replica.probing,
    })
}
