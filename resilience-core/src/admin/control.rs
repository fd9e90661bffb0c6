//! `POST /control`: holds a circuit breaker in a mode, or resets it.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::action::{self, Command, Done, Peer};
use super::reach::Reach;
use super::refusal::Refusal;
use crate::admin::status_text::{Text, words};
use crate::{CircuitBreaker, Control, Mode, PolicyKind, Registry, Signature, State};

/// The name is in the body because a path cannot hold every name: clients and proxies rewrite `..`
/// and `%2F`. Unknown fields are refused, or a misspelt `key` would hit every key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ControlRequest {
    name: String,
    action: Action,
    key: Option<String>,
    by: Option<String>,
    reason: Option<String>,
    duration_ms: Option<NonZeroU64>,
    version: Option<u64>,
    reach: Option<Reach>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    ForceOpen,
    Disable,
    MetricsOnly,
    Reset,
}

impl Action {
    /// Its name, and the mode that it holds.
    fn parts(self) -> (&'static str, Option<Mode>) {
        match self {
            Self::ForceOpen => ("force_open", Some(Mode::ForcedOpen)),
            Self::Disable => ("disable", Some(Mode::Disabled)),
            Self::MetricsOnly => ("metrics_only", Some(Mode::MetricsOnly)),
            Self::Reset => ("reset", None),
        }
    }
}

impl Command for ControlRequest {
    const SHAPE: &'static str = r#"{"name": …, "action": …}"#;

    async fn carry_out(self, registry: &Registry, peer: Peer) -> Result<Done, Refusal> {
        let (breaker, control) = (self.target(registry)?, self.control()?);
        let from = breaker.state();
        let reach = self.reach.unwrap_or(Reach::Replica);
        let given = reach.give(registry, &breaker, control, self.signature(), self.version).await;
        let to = breaker.state();
        let outcome = match &given {
            Ok(true) => format!("{from} -> {to}"),
            Ok(false) => return Err(action::overtaken(&breaker)),
            Err(refusal) if refusal.is_in_doubt() => "it may have been applied".into(),
            Err(refusal) => return Err(refusal.clone()),
        };
        tracing::warn!(
            target: "resilience",
            policy = PolicyKind::CircuitBreaker.as_str(),
            name = breaker.name(),
            key = self.key,
            action = self.action.parts().0,
            reach = self.reach.map(Reach::as_str),
            by = self.by,
            reason = self.reason,
            duration_ms = self.duration_ms.map(NonZeroU64::get),
            peer,
            "an operator used a control: {outcome}"
        );
        given?;
        let mut subject = Text::default().quote(&self.name);
        if let Some(key) = &self.key {
            subject = subject.words(", key ").quote(key).words(",");
        }
        let end = self.duration().map(|duration| format!(", for {}", words::span(duration)));
        let state = words::state(to).to_lowercase();
        let place = self.reach.map(|reach| format!(" {}", reach.words())).unwrap_or_default();
        let is_still_held = matches!(self.action, Action::Reset) && to != State::Closed;
        let deed = if is_still_held { "was reset, and is still" } else { "was set to" };
        Ok(Done {
            answer: json!({ "name": self.name, "from": from.as_str(), "to": to.as_str() }),
            message: subject.words(format!(" {deed} {state}{place}{}.", end.unwrap_or_default())),
        })
    }
}

/// The breaker of a name, or of one of its keys.
pub(super) fn find_breaker(
    registry: &Registry,
    name: &str,
    key: Option<&str>,
) -> Result<CircuitBreaker, Refusal> {
    let breaker = (registry.circuit_breaker(name))
        .ok_or_else(|| Refusal::unknown(PolicyKind::CircuitBreaker, name))?;
    match key {
        None => Ok(breaker),
        Some(key) if breaker.snapshot().keys.is_some() => Ok(breaker.for_key(key)),
        Some(_) => Err(Refusal::bad_request(format!("`{name}` has no keys"))),
    }
}

impl ControlRequest {
    fn target(&self, registry: &Registry) -> Result<CircuitBreaker, Refusal> {
        if self.key.is_some() && self.reach == Some(Reach::Fleet) {
            return Err(Refusal::bad_request("a control on a key cannot reach the fleet"));
        }
        find_breaker(registry, &self.name, self.key.as_deref())
    }

    /// `None` for a reset.
    fn control(&self) -> Result<Option<Control>, Refusal> {
        let Some(mode) = self.action.parts().1 else {
            let lasting = || Refusal::bad_request("a reset does not last: leave out `duration_ms`");
            return self.duration_ms.map_or(Ok(None), |_| Err(lasting()));
        };
        let mut control = Control::new(mode);
        control.signature = self.signature();
        Ok(Some(self.duration().into_iter().fold(control, Control::lasting)))
    }

    fn signature(&self) -> Signature {
        action::signature(self.by.as_deref(), self.reason.as_deref())
    }

    fn duration(&self) -> Option<Duration> {
        self.duration_ms.map(|millis| Duration::from_millis(millis.get()))
    }
}
