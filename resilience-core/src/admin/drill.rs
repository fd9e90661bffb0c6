//! `POST /drill`: starts or stops a drill on a circuit breaker.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::action::{self, Command, Done, Peer};
use super::control::find_breaker;
use super::refusal::Refusal;
use crate::admin::status_text::{Text, words};
use crate::{Drill, PolicyKind, Registry, Signature};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum DrillRequest {
    Start {
        name: String,
        key: Option<String>,
        percent: u32,
        /// Without it, the calls fail.
        wait_ms: Option<u64>,
        duration_ms: Option<u64>,
        by: Option<String>,
        reason: Option<String>,
        version: Option<u64>,
    },
    Stop {
        name: String,
        by: Option<String>,
        reason: Option<String>,
        version: Option<u64>,
    },
}

impl Command for DrillRequest {
    const SHAPE: &'static str = r#"{"name": …, "action": "start", "percent": …} or "stop""#;

    async fn carry_out(self, registry: &Registry, peer: Peer) -> Result<Done, Refusal> {
        let (Self::Start { name, by, reason, version, .. }
        | Self::Stop { name, by, reason, version }) = &self;
        let signature = action::signature(by.as_deref(), reason.as_deref());
        let drill = self.drill(&signature);
        let key = drill.as_ref().and_then(|drill| drill.key.as_deref());
        let breaker = find_breaker(registry, name, key)?;
        let (deed, detail) = match &drill {
            Some(drill) => {
                drill.check().map_err(|error| Refusal::bad_request(error.to_string()))?;
                ("started", format!(": {drill}, for {}", words::span(drill.duration())))
            }
            None => ("stopped", String::new()),
        };
        if !breaker.core().set_drill(drill.clone(), signature, *version) {
            return Err(action::overtaken(&breaker));
        }
        tracing::warn!(
            target: "resilience",
            policy = PolicyKind::CircuitBreaker.as_str(),
            name = breaker.name(),
            by,
            reason,
            peer,
            "an operator {deed} a drill{detail}"
        );
        Ok(Done {
            answer: json!({ "name": name, "drill": drill.map(|drill| drill.to_string()) }),
            message: Text::from("A drill on ").quote(name).words(format!(" was {deed}{detail}.")),
        })
    }
}

impl DrillRequest {
    /// `None` if it stops one.
    fn drill(&self, signature: &Signature) -> Option<Drill> {
        let Self::Start { key, percent, wait_ms, duration_ms, .. } = self else { return None };
        let mut drill = match *wait_ms {
            Some(millis) => Drill::delay(*percent, Duration::from_millis(millis)),
            None => Drill::fail(*percent),
        };
        drill.signature = signature.clone();
        let duration = duration_ms.map_or(drill.duration(), Duration::from_millis);
        Some(drill.lasting(duration).on(key.as_deref().map(Into::into)))
    }
}
