//! Writes the JSON forms that several routes share, and leaves out what the client may not see.

use serde_json::{Value, json};

use super::access::Access;
use super::time::{millis, since_epoch};
use crate::observe::metrics::{Datum, Fact};
use crate::policy::circuit_breaker::state::Trouble;
use crate::{Control, Event, EventKind, SettingValue, Signature};

/// `None` for what this client may not see.
fn datum(datum: Datum, access: Access) -> Option<Value> {
    Some(match datum {
        Datum::Count(number) | Datum::Serial(number) => number.into(),
        Datum::Decimal(number) => number.into(),
        Datum::Text(text) => text.into(),
        Datum::Time(time) => millis(time).into(),
        Datum::Record(facts) => record(facts, access),
        Datum::Secret(text) => access.reveal(Some(text))?.into(),
        Datum::Absent => Value::Null,
    })
}

pub(super) fn record(facts: Vec<Fact>, access: Access) -> Value {
    facts.into_iter().filter_map(|(name, fact)| Some((name, datum(fact, access)?))).collect()
}

fn control(control: &Control) -> Value {
    json!({
        "mode": control.mode().as_str(),
        "by": control.who(),
        "reason": control.why(),
        "duration_ms": control.duration().map(millis),
    })
}

fn signature(signature: &Signature) -> Value {
    json!({ "by": signature.who(), "reason": signature.why() })
}

/// As a settings file would spell it.
pub(super) fn setting(value: SettingValue) -> Value {
    match value {
        SettingValue::Number(number) => number.into(),
        SettingValue::Decimal(number) => number.get().into(),
        SettingValue::Flag(flag) => flag.into(),
        other => other.to_string().into(),
    }
}

/// A change of state, control or setting.
pub(super) fn change(event: &Event, access: Access) -> Value {
    let mut change = match &event.kind {
        EventKind::StateChanged { from, to, reason, trouble, control: set, reset_by } => {
            json!({
                "type": "state_changed",
                "from": from.as_str(),
                "to": to.as_str(),
                "reason": reason.to_string(),
                "cause": trouble.map(Trouble::as_str),
                "control": set.as_deref().map(control),
                "reset": reset_by.as_deref().map(signature),
            })
        }
        EventKind::ControlChanged { state, reason, control: set, reset_by } => {
            json!({
                "type": "control_changed",
                "state": state.as_str(),
                "reason": reason.to_string(),
                "control": set.as_deref().map(control),
                "reset": reset_by.as_deref().map(signature),
            })
        }
        EventKind::SettingChanged { setting: name, from, to } => {
            let (from, to) = (setting(*from), setting(*to));
            json!({ "type": "setting_changed", "setting": name, "from": from, "to": to })
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillStarted(drill) => {
            json!({ "type": "drill_started", "drill": drill.to_string() })
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillEnded(drill) => {
            let stopped = drill.stopped_by().map(signature);
            json!({ "type": "drill_ended", "drill": drill.to_string(), "stopped": stopped })
        }
        _ => json!({}),
    };
    change["time_ms"] = millis(since_epoch(event.time)).into();
    change["policy"] = event.policy.as_str().into();
    change["name"] = event.name.into();
    change["keyed"] = event.key.is_some().into();
    if let Some(key) = access.reveal(event.key.as_deref()) {
        change["key"] = key.into();
    }
    if let Some(error) = access.reveal(event.error.as_deref()) {
        change["error"] = error.into();
    }
    change
}
