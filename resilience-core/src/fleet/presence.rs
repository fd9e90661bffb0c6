//! What each replica says of itself, and the list of them all.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::error::FleetError;
use super::keys::FORMAT;
use super::member::Member;
use super::status::Replica;
use super::{record, script};
use crate::policy::circuit_breaker::state::State;

/// How often a replica announces itself though nothing has changed.
const ANNOUNCE_EVERY: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Profile {
    name: String,
    breakers: BTreeMap<String, String>,
    probing: Vec<String>,
}

impl Profile {
    pub(super) fn new<'a>(
        name: &str,
        states: impl Iterator<Item = (&'a str, State)>,
        probing: impl Iterator<Item = &'a str>,
    ) -> Self {
        let shown = states.filter(|&(_, state)| state != State::Closed).take(MOST_LISTED);
        Self {
            name: name.into(),
            breakers: shown.map(|(name, state)| (name.into(), state.as_str().into())).collect(),
            probing: probing.take(MOST_LISTED).map(Into::into).collect(),
        }
    }
}

/// What this replica last announced, and when. By default it never has.
#[derive(Default)]
pub(super) struct Presence(Option<(Profile, Instant)>);

impl Presence {
    pub(super) async fn keep_up(
        &mut self,
        member: &Member,
        profile: Profile,
    ) -> Result<(), FleetError> {
        if self
            .0
            .as_ref()
            .is_none_or(|(last, at)| *last != profile || at.elapsed() >= ANNOUNCE_EVERY)
        {
            announce(member, Some(&profile)).await?;
            self.0 = Some((profile, Instant::now()));
        }
        Ok(())
    }
}

/// Without a profile, the replica is taken off the list.
pub(super) async fn announce(member: &Member, profile: Option<&Profile>) -> Result<(), FleetError> {
    let keys = [member.keys.of("replicas"), member.keys.of("profiles"), member.keys.formats()];
    let mut request = json!({ "id": member.identity.id, "format": FORMAT });
    profile.inspect(|profile| request["profile"] = record::write(profile).into());
    let ((formats, eviction), _): ((Vec<i64>, Option<String>), _) =
        member.run(&script::ANNOUNCE, keys, &request).await?;

    if let Some(other) = formats.into_iter().find(|&format| format != i64::from(FORMAT)) {
        member.note_problem(FleetError::new(format_args!(
            "some replicas use format {other} of the fleet's keys, and this one uses format {FORMAT}; a \
             control reaches only the replicas of its own format, and each format counts its own rates"
        )));
    }
    let warning = eviction.filter(|policy| policy != "noeviction").map(|policy| {
        format!(
            "the server's `maxmemory-policy` is `{policy}`, so it may evict the counts of shared rates \
             when it is full; set it to `noeviction`"
        )
    });
    member.note_warning(warning.as_deref());
    Ok(())
}

/// A replica's id, whether it is silent, and its profile.
type Listed = (String, bool, Option<Vec<u8>>);

pub(super) async fn list(member: &Member) -> Result<Vec<Replica>, FleetError> {
    let keys = [member.keys.of("replicas"), member.keys.of("profiles")];
    let (all, _): (Vec<Listed>, _) = member.run(&script::LIST, keys.clone(), &()).await?;
    let mut replicas = Vec::new();
    for (id, is_silent, profile) in all {
        let profile = match profile {
            Some(profile) => record::read(&keys[1], &profile)?,
            None => Profile { name: id.chars().take(100).collect(), ..Profile::default() },
        };
        let breakers =
            profile.breakers.into_iter().filter_map(|(name, state)| Some((name, named(&state)?)));
        replicas.push(Replica {
            name: profile.name,
            is_self: id == member.identity.id,
            is_silent,
            breakers: breakers.collect(),
            probing: profile.probing,
        });
    }
    replicas.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(replicas)
}

fn named(name: &str) -> Option<State> {
    use State::{Disabled, ForcedOpen, HalfOpen, MetricsOnly, Open};
    [Open, HalfOpen, ForcedOpen, Disabled, MetricsOnly]
        .into_iter()
        .find(|state| state.as_str() == name)
}
