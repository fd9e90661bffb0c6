//! Tracks which replicas are in the fleet. Each one announces itself regularly, and counts the others.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::error::FleetError;
use super::keys::FORMAT;
use super::member::Member;
use super::record;
use super::server::{Batch, Replies, ReplySlot};
use super::status::Replica;
use super::time::{Time, millis};
use crate::policy::circuit_breaker::state::State;

const BEAT: Duration = Duration::from_secs(1);
const SILENT_AFTER: Duration = Duration::from_secs(3);
/// For this long after its last word, a replica's share is kept free.
const GONE_AFTER: Duration = Duration::from_secs(33);
/// How often expiries are renewed, and what is over is removed.
const UPKEEP: Duration = Duration::from_secs(10);
/// How long the keys outlast the last replica.
const KEYS_LAST: Duration = Duration::from_secs(60);
const MOST_LISTED: usize = 200;

/// What a replica says of itself.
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

/// When this replica last said that it is there. By default it never has.
#[derive(Default)]
pub(super) struct Presence {
    beat: Option<Instant>,
    upkeep: Option<Instant>,
    profile: Profile,
}

pub(super) struct Asked {
    /// The replicas, and those of them that are not silent.
    counts: Option<[ReplySlot; 2]>,
    formats: Option<ReplySlot>,
}

impl Presence {
    pub(super) fn is_due(&self) -> bool {
        self.beat.is_none_or(|beat| beat.elapsed() >= BEAT)
    }

    pub(super) fn write(
        &mut self,
        batch: &mut Batch,
        member: &Member,
        profile: Profile,
        now: Time,
    ) -> Asked {
        let (keys, id) = (&member.keys, &member.fleet.id);
        let (replicas, formats) = (keys.replicas(), keys.formats());
        let ago = |age| now.0.saturating_sub(millis(age));
        let mut asked = Asked { counts: None, formats: None };
        if self.is_due() {
            self.beat = Some(Instant::now());
            batch.add("ZADD", &replicas, (now.0, id));
            asked.counts = Some(
                [GONE_AFTER, SILENT_AFTER]
                    .map(|age| batch.add("ZCOUNT", &replicas, (ago(age), latest(now)))),
            );
        }
        let is_upkeep = self.upkeep.is_none_or(|upkeep| upkeep.elapsed() >= UPKEEP);
        if is_upkeep || profile != self.profile {
            batch.add("SET", &keys.replica(id), (record::write(&profile), "PX", millis(KEYS_LAST)));
            self.profile = profile;
        }
        if is_upkeep {
            self.upkeep = Some(Instant::now());
            batch.add("ZREMRANGEBYSCORE", &replicas, ("-inf", ago(KEYS_LAST)));
            batch.add("ZADD", &formats, (now.0, FORMAT));
            asked.formats = Some(batch.add("ZRANGEBYSCORE", &formats, (ago(GONE_AFTER), "+inf")));
            for key in [&replicas, &formats, &keys.shared_state()] {
                batch.expire(key, KEYS_LAST);
            }
        }
        asked
    }

    /// Has the next round count the replicas.
    pub(super) fn hurry(&mut self) {
        self.beat = None;
    }
}

impl Asked {
    pub(super) fn hear(self, replies: &mut Replies, member: &Member) -> Result<(), FleetError> {
        if let Some([all, heard]) = self.counts {
            member.count_replicas(replies.take(all)?, replies.take(heard)?);
        }
        let formats: Vec<u32> = self.formats.map_or(Ok(Vec::new()), |slot| replies.take(slot))?;
        if let Some(other) = formats.into_iter().find(|&format| format != FORMAT) {
            member.note_problem(&FleetError::new(format_args!(
                "some replicas use format {other} of the fleet's keys, and share nothing with those of \
                 format {FORMAT}, such as this one; run one release everywhere"
            )));
        }
        Ok(())
    }
}

/// An entry that is dated later is no replica's, and would never grow old.
fn latest(now: Time) -> u64 {
    (now + GONE_AFTER).0
}

pub(super) fn farewell(member: &Member) -> Batch {
    let mut batch = Batch::default();
    batch.add("ZREM", &member.keys.replicas(), &member.fleet.id);
    batch
}

pub(super) async fn list(member: &Member) -> Result<Vec<Replica>, FleetError> {
    let mut batch = Batch::default();
    let time = batch.time();
    let all = batch.add("ZRANGEBYSCORE", &member.keys.replicas(), ("-inf", "+inf", "WITHSCORES"));
    let mut replies = member.send(batch).await?;
    let (now, all): (_, Vec<(String, f64)>) = (replies.reading(time)?.time, replies.take(all)?);

    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    let all = all.into_iter().map(|(id, heard)| (id, heard as u64));
    let all =
        all.filter(|&(_, heard)| heard <= latest(now)).map(|(id, heard)| (id, now - Time(heard)));
    let mut batch = Batch::default();
    let present = all.filter(|&(_, age)| age <= GONE_AFTER);
    let present: Vec<_> =
        present.map(|(id, age)| (batch.get("GET", &member.keys.replica(&id)), id, age)).collect();
    let mut replies = member.send(batch).await?;

    let mut replicas = Vec::new();
    for (slot, id, age) in present {
        let profile = match replies.take::<Option<Vec<u8>>>(slot)? {
            Some(profile) => record::read(&member.keys.replica(&id), &profile)?,
            None => Profile { name: id.chars().take(100).collect(), ..Profile::default() },
        };
        let breakers =
            profile.breakers.into_iter().filter_map(|(name, state)| Some((name, named(&state)?)));
        replicas.push(Replica {
            name: profile.name,
            is_self: id == member.fleet.id,
            is_silent: age > SILENT_AFTER,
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
