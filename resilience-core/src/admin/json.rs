//! The JSON forms that several routes share.

use serde_json::{Value, json};

use super::access::Access;
use super::time::{millis, since_epoch};
use crate::readout::Datum;
use crate::state::Trouble;
use crate::{Event, EventKind, SettingValue};

pub(super) fn datum(datum: Datum) -> Value {
    match datum {
        Datum::Count(count) => count.into(),
        Datum::Decimal(number) => number.into(),
        Datum::Text(text) => text.into(),
        Datum::Time(time) => millis(time).into(),
        Datum::Absent => Value::Null,
    }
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

/// A state or setting change. This is the only way from an event's key to a client.
pub(super) fn change(event: &Event, access: Access) -> Value {
    let mut change = match event.kind {
        EventKind::StateChanged { from, to, reason, .. } => {
            json!({
                "type": "state_changed",
                "from": from.as_str(),
                "to": to.as_str(),
                "reason": reason.to_string(),
                "cause": reason.trouble().map(Trouble::as_str),
            })
        }
        EventKind::ControlChanged { state, reason, .. } => {
            json!({ "type": "control_changed", "state": state.as_str(), "reason": reason.to_string() })
        }
        EventKind::SettingChanged { setting: name, from, to } => {
            let (from, to) = (setting(from), setting(to));
            json!({ "type": "setting_changed", "setting": name, "from": from, "to": to })
        }
        _ => json!({}),
    };
    change["time_ms"] = millis(since_epoch(event.time)).into();
    change["policy"] = event.policy.as_str().into();
    change["name"] = event.name.into();
    change["keyed"] = event.key.is_some().into();
    if let (Some(key), Access::Operator) = (&event.key, access) {
        change["key"] = (**key).into();
    }
    change
}
