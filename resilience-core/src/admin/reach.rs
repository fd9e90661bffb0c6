//! Sends a control to this replica alone, or to its whole fleet.

use serde::Deserialize;

use super::refusal::Refusal;
use crate::{CircuitBreaker, Control, Registry};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reach {
    Replica,
    Fleet,
}

impl Reach {
    /// That of the control which holds a breaker, if one does.
    #[cfg(feature = "fleet")]
    pub(super) fn of(stats: &crate::CircuitBreakerStats) -> Option<Self> {
        let Some(crate::Holder::Control { control, .. }) = &stats.holder else { return None };
        Some(if control.is_fleet_wide() { Self::Fleet } else { Self::Replica })
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Replica => "replica",
            Self::Fleet => "fleet",
        }
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Replica => "on this replica only",
            Self::Fleet => "in the whole fleet",
        }
    }

    /// Gives a control, or with `None` a reset, unless the breaker has moved on from `version`, and tells
    /// whether it did.
    #[cfg_attr(not(feature = "fleet"), allow(unused_variables, clippy::unused_async))]
    pub(super) async fn give(
        self,
        registry: &Registry,
        breaker: &CircuitBreaker,
        control: Option<Control>,
        signature: crate::Signature,
        version: Option<u64>,
    ) -> Result<bool, Refusal> {
        if self == Self::Replica {
            let order = crate::policy::circuit_breaker::Order::new(control, version);
            return Ok(breaker.obey(&order.signed(signature)));
        }
        #[cfg(feature = "fleet")]
        if let Some(fleet) = registry.fleet() {
            let status = fleet.status();
            if let Some(problem) = status.problem.filter(|_| !status.is_connected) {
                return Err(not_stored(problem));
            }
            let given = fleet.give(breaker.name(), control.as_ref(), &signature, version).await;
            return given.map_err(|error| {
                if error.is_in_doubt() {
                    Refusal(axum::http::StatusCode::GATEWAY_TIMEOUT, error.to_string())
                } else {
                    not_stored(error)
                }
            });
        }
        Err(Refusal::bad_request("this process is in no fleet, so nothing was done"))
    }
}

#[cfg(feature = "fleet")]
fn not_stored(cause: impl std::fmt::Display) -> Refusal {
    let cause = format!("it cannot be stored for the fleet, so nothing was done: {cause}");
    Refusal(axum::http::StatusCode::SERVICE_UNAVAILABLE, cause)
}
