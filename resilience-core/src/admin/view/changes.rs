//! Builds the list of recent changes, from the registry's events and the conditions that the history saw.

use std::time::SystemTime;

use serde::Serialize;

use super::scene::Scene;
use crate::admin::access::Access;
use crate::admin::status_text::{Text, words};
use crate::admin::time::{millis, since_epoch};
use crate::admin::traffic::InstanceId;
use crate::{Control, Event, EventKind, Reason, Signature, State, Trouble};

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

impl ChangeRow {
    fn new(time: SystemTime, name: &'static str, lead: impl Into<String>, text: Text) -> Self {
        Self {
            time_ms: millis(since_epoch(time)),
            name,
            is_keyed: false,
            key: None,
            lead: lead.into(),
            text,
            error: None,
            is_alarming: false,
        }
    }

    pub(super) fn of_start(time: SystemTime) -> Self {
        Self::new(time, "This service", "Started", "nothing from before is listed".into())
    }
}

/// The latest changes of one instance or of all, newest first.
pub(super) fn list(scene: &Scene<'_>, only: Option<InstanceId>, most: usize) -> Vec<ChangeRow> {
    let events = scene.snapshot.recent_changes.iter();
    let events = events.filter(|event| only.is_none_or(|only| only == (event.policy, event.name)));
    let mut rows: Vec<_> = events.filter_map(|event| of(event, scene.access)).collect();
    let instances = only.map_or_else(|| scene.lately.keys().copied().collect(), |only| vec![only]);
    for instance in instances {
        rows.extend(scene.lately[&instance].conditions.iter().map(|&(time, condition)| {
            ChangeRow {
                is_alarming: condition.counter.is_some(),
                ..ChangeRow::new(time, instance.1, condition.lead, condition.text.into())
            }
        }));
    }
    rows.sort_by_key(|row| row.time_ms);
    rows.into_iter().rev().take(most).collect()
}

fn of(event: &Event, access: Access) -> Option<ChangeRow> {
    let (lead, text, is_alarming) = match &event.kind {
        EventKind::StateChanged { to, reason, trouble, control, reset_by, .. } => {
            let how = match (trouble, reason) {
                (Some(Trouble::Timeouts), _) => ", mostly by timing out",
                (Some(Trouble::Errors), Reason::FailureRate { .. }) => " with errors",
                (_, Reason::ControlEnded) if *to != State::Closed => {
                    ", and an earlier one or `mode` applies again"
                }
                _ => "",
            };
            let text = why(*reason, control.as_deref(), reset_by.as_deref()).words(how);
            (words::state(*to).into(), text, trouble.is_some() || *to == State::ForcedOpen)
        }
        EventKind::ControlChanged { state, reason, control, reset_by } => {
            let lead = format!("Still {}", words::state(*state).to_lowercase());
            (lead, why(*reason, control.as_deref(), reset_by.as_deref()), false)
        }
        EventKind::SettingChanged { setting, from, to } => {
            let (from, to) = (words::setting(*from), words::setting(*to));
            let policy = words::spaced(event.policy.as_str());
            ("Setting".into(), format!("{policy} `{setting}`, {from} → {to}").into(), false)
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillStarted(drill) => {
            let lead =
                format!("{drill} on purpose, for {}; started", words::span(drill.duration()));
            ("Drill began".into(), signed(&lead, &drill.signature, ""), true)
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillEnded(drill) => {
            let text =
                drill.stopped_by().map_or("its time was up".into(), |by| signed("stopped", by, ""));
            ("Drill ended".into(), text, false)
        }
        _ => return None,
    };
    Some(ChangeRow {
        is_keyed: event.key.is_some(),
        key: access.reveal(event.key.as_deref()).map(Into::into),
        error: access.reveal(event.error.as_deref()).map(Into::into),
        is_alarming,
        ..ChangeRow::new(event.time, event.name, lead, text)
    })
}

fn why(reason: Reason, control: Option<&Control>, reset_by: Option<&Signature>) -> Text {
    match (reason, control, reset_by) {
        (Reason::ByHand, Some(control), _) => {
            let place = if control.is_fleet_wide() { " in the whole fleet" } else { "" };
            let end = control.duration().map(|duration| format!(" for {}", words::span(duration)));
            signed("set", &control.signature, &format!("{place}{}", end.unwrap_or_default()))
        }
        (_, _, Some(by)) => signed("reset", by, ""),
        _ => reason.to_string().into(),
    }
}

/// Such as "set by Ana for 1h, “reindexing”".
fn signed(deed: &str, by: &Signature, detail: &str) -> Text {
    let text = match by.who() {
        Some(who) => Text::from(format!("{deed} by ")).quote(who),
        None => format!("{deed} by the service's code").into(),
    };
    match by.why() {
        Some(why) => text.words(format!("{detail}, “")).quote(why).words("”"),
        None => text.words(detail),
    }
}
