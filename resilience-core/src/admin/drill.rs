//! `POST /drill`: starts or stops a drill on a circuit breaker.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::action::{self, Command, Done, Peer};
use super::control::find_breaker;
use super::refusal::Refusal;
use crate::admin::status_text::{Text, words};
use crate::{Drill, PolicyKind, Registry};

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
    },
    Stop {
        name: String,
    },
}

impl Command for DrillRequest {
    const SHAPE: &'static str = r#"{"name": …, "action": "start", "percent": …} or "stop""#;

    async fn carry_out(self, registry: &Registry, peer: Peer) -> Result<Done, Refusal> {
        let (name, key, drill) = self.into_parts();
        let policy = PolicyKind::CircuitBreaker;
        let breaker = find_breaker(registry, &name, key.as_deref())?;
        let drill = drill.map(|drill| drill.on(key.map(Into::into)));
        let (deed, detail) = match &drill {
            Some(drill) => {
                let started = breaker.start_drill(drill.clone());
                started.map_err(|error| Refusal::bad_request(error.to_string()))?;
                ("started", format!(": {drill}, for {}", words::span(drill.duration())))
            }
            None => {
                breaker.stop_drill();
                ("stopped", String::new())
            }
        };
        tracing::warn!(
            target: "resilience",
            policy = policy.as_str(),
            name = breaker.name(),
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
    /// The breaker's name and key, and the drill unless this stops one.
    fn into_parts(self) -> (String, Option<String>, Option<Drill>) {
        match self {
            Self::Stop { name } => (name, None, None),
            Self::Start { name, key, percent, wait_ms, duration_ms, by, reason } => {
                let drill = match wait_ms {
                    Some(millis) => Drill::delay(percent, Duration::from_millis(millis)),
                    None => Drill::fail(percent),
                };
                let duration = duration_ms.map_or(drill.duration(), Duration::from_millis);
                let drill = drill.lasting(duration).by(action::who(by.as_deref()));
                (name, key, Some(drill.because(reason.unwrap_or_default())))
            }
        }
    }
}
