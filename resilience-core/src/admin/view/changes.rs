//! Puts a change of state, control or setting into words, for the list of recent changes.

use serde::Serialize;

use crate::admin::access::Access;
use crate::admin::status_text::{Text, words};
use crate::admin::time::{millis, since_epoch};
use crate::{Control, Event, EventKind, Reason, State, Trouble};

#[derive(Serialize)]
pub(super) struct ChangeRow {
    time_ms: u64,
    name: &'static str,
    is_keyed: bool,
    /// Only with the token.
    key: Option<String>,
    lead: String,
    text: Text,
    /// Only with the token.
    error: Option<String>,
    is_alarming: bool,
}

pub(super) fn of(event: &Event, access: Access) -> Option<ChangeRow> {
    let (lead, text, is_alarming) = match &event.kind {
        EventKind::StateChanged { to, reason, trouble, control, .. } => {
            let how =
                if *trouble == Some(Trouble::Timeouts) { ", mostly by timing out" } else { "" };
            let is_alarming = trouble.is_some() || *to == State::ForcedOpen;
            (words::state(*to).into(), why(*reason, control.as_deref()).words(how), is_alarming)
        }
        EventKind::ControlChanged { state, reason, control, .. } => {
            let lead = format!("Still {}", words::state(*state).to_lowercase());
            (lead, why(*reason, control.as_deref()), false)
        }
        EventKind::SettingChanged { setting, from, to } => {
            let (from, to) = (words::setting(*from), words::setting(*to));
            let policy = words::spaced(event.policy.as_str());
            ("Setting".into(), format!("{policy} `{setting}`, {from} → {to}").into(), false)
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillStarted(drill) => {
            let text = format!("{drill} on purpose, for {}", words::span(drill.duration()));
            ("Drill began".into(), text.into(), true)
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillEnded(drill) => ("Drill ended".into(), drill.to_string().into(), false),
        _ => return None,
    };
    Some(ChangeRow {
        time_ms: millis(since_epoch(event.time)),
        name: event.name,
        is_keyed: event.key.is_some(),
        key: access.reveal(event.key.as_deref()).map(Into::into),
        lead,
        text,
        error: access.reveal(event.error.as_deref()).map(Into::into),
        is_alarming,
    })
}

fn why(reason: Reason, control: Option<&Control>) -> Text {
    let Some(control) = control.filter(|_| reason == Reason::ByHand) else {
        return reason.to_string().into();
    };
    let mut text = match control.who() {
        Some(who) => Text::from("set by ").quote(who),
        None => "set by the service's code".into(),
    };
    if control.is_fleet_wide() {
        text = text.words(" in the whole fleet");
    }
    if let Some(duration) = control.duration() {
        text = text.words(format!(" for {}", words::span(duration)));
    }
    match control.why() {
        Some(why) => text.words(", “").quote(why).words("”"),
        None => text,
    }
}
