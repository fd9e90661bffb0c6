//! What a fleet adds to a breaker's row: each replica's state, who probes, and the reach of controls.

use std::collections::BTreeMap;

use super::detail::Detail;
use super::findings::InstanceFinding;
use super::scene::Scene;
use crate::admin::reach::Reach;
use crate::admin::status_text::words::{self, exact};
use crate::admin::status_text::{FormField, Offer, Text};
use crate::{PolicyKind, Replica, State};

const MOST_NAMED: usize = 20;
const MOST_PROBERS: usize = 3;
/// A replica reports no more breakers than this.
const MOST_REPORTED: usize = 200;

pub(super) fn add_to<'a>(
    mut finding: InstanceFinding<'a>,
    mut detail: Detail,
    scene: &Scene<'_>,
    is_opened: bool,
) -> (InstanceFinding<'a>, Detail) {
    let (Some(fleet), (PolicyKind::CircuitBreaker, name)) = (scene.fleet, finding.instance) else {
        return (finding, detail);
    };
    let stats = &scene.snapshot.circuit_breakers[finding.at].stats;
    let notes = &mut finding.status.notes;
    notes.extend(
        Reach::of(stats).map(|reach| format!("The control holds {}.", reach.words()).into()),
    );
    for offer in detail.offers.iter_mut().filter(|offer| offer.route == "control") {
        offer_reach(offer, fleet.status.is_connected);
    }

    let replicas = fleet.replicas.as_deref().unwrap_or_default();
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    for replica in replicas {
        by_state.entry(state_of(replica, name, stats.state)).or_default().push(replica);
    }
    if replicas.iter().any(|it| !it.is_silent && it.breakers.contains_key(name)) {
        let counts = by_state
            .iter()
            .map(|(state, all)| format!("{} {}", exact(all.len() as u64), state.to_lowercase()));
        notes.push(format!("Replicas: {}.", counts.collect::<Vec<_>>().join(", ")).into());
    }
    let probers =
        replicas.iter().filter(|it| !it.is_silent && it.probing.iter().any(|it| it == name));
    let probers: Vec<_> = probers.collect();
    notes.extend((!probers.is_empty()).then(|| named("Probing", &probers, MOST_PROBERS)));
    if is_opened {
        detail.replicas =
            by_state.iter().map(|(state, all)| named(state, all, MOST_NAMED)).collect();
    }
    (finding, detail)
}

/// The state `here` is newer than what this replica last reported.
fn state_of(replica: &Replica, breaker: &str, here: State) -> &'static str {
    match replica.breakers.get(breaker) {
        _ if replica.is_self => words::state(here),
        _ if replica.is_silent => "Silent",
        Some(&state) => words::state(state),
        None if replica.breakers.len() >= MOST_REPORTED => "Unknown",
        None => words::state(State::Closed),
    }
}

fn named(lead: &str, replicas: &[&Replica], most: usize) -> Text {
    let mut text = Text::from(lead);
    for (at, replica) in replicas.iter().take(most).enumerate() {
        text = text.words(if at == 0 { ": " } else { ", " }).quote(&replica.name);
        if replica.is_self {
            text = text.words(" (this one)");
        }
    }
    match replicas.len().saturating_sub(most) {
        0 => text,
        more => text.words(format!(" and {} more", exact(more as u64))),
    }
}

fn offer_reach(offer: &mut Offer, is_connected: bool) {
    let options = [("The whole fleet", Reach::Fleet), ("This replica only", Reach::Replica)];
    let options = options.map(|(label, reach)| (label, reach.as_str().into())).into();
    offer.fields.insert(0, FormField::Choice { name: "reach", label: "Where", options, chosen: 0 });
    offer.reach = "Wherever it reaches, it replaces any earlier control.";
    if !is_connected {
        offer
            .warnings
            .push("This replica is cut off, so it cannot reach the whole fleet now.".into());
    }
}
