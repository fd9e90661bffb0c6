//! `GET /health`: says whether the service can reach its dependencies, from the states of its breakers.

use std::sync::Arc;

use axum::{Json, extract};
use serde_json::{Value, json};

use super::shared::AdminState;
use super::time::millis;
use crate::{CircuitBreakerSettings, CircuitBreakerStats, InstanceSnapshot, Snapshot, State};

/// Always 200: a restart does not mend a dependency, and every replica would be taken out at once.
pub(super) async fn serve(extract::State(shared): extract::State<Arc<AdminState>>) -> Json<Value> {
    let snapshot = shared.registry.snapshot();
    let breakers = refusing(&snapshot).map(|breaker| {
        json!({
            "name": breaker.name,
            "state": breaker.state.as_str(),
            "critical": breaker.critical,
            "drill": has_drill(breaker),
            "reason": breaker.reason.map(|reason| reason.to_string()),
            "failed_trial": breaker.failed_trial.map(|reason| reason.to_string()),
            "since_ms": millis(breaker.since),
        })
    });
    let drills = snapshot.circuit_breakers.iter().filter(|breaker| has_drill(breaker));
    Json(json!({
        "status": word(&snapshot),
        "critical": refusing(&snapshot).any(|breaker| breaker.critical),
        "circuit_breakers": breakers.collect::<Value>(),
        "drills": drills.map(|breaker| breaker.name).collect::<Value>(),
        "declaration_errors": snapshot.declaration_errors.len(),
    }))
}

pub(super) fn word(snapshot: &Snapshot) -> &'static str {
    let is_well = refusing(snapshot).next().is_none() && snapshot.declaration_errors.is_empty();
    if is_well { "ok" } else { "degraded" }
}

#[cfg(feature = "chaos")]
fn has_drill(breaker: &CircuitBreakerStats) -> bool {
    breaker.drill.is_some()
}

#[cfg(not(feature = "chaos"))]
fn has_drill(_: &CircuitBreakerStats) -> bool {
    false
}

/// Half-open counts, or health would flap with every round of probes in a long outage.
fn refusing(
    snapshot: &Snapshot,
) -> impl Iterator<Item = &InstanceSnapshot<CircuitBreakerSettings>> {
    let is_refusing = |state| matches!(state, State::Open | State::HalfOpen | State::ForcedOpen);
    snapshot.circuit_breakers.iter().filter(move |breaker| is_refusing(breaker.state))
}
