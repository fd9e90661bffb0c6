//! The task that keeps a replica in step with its fleet.
//!
//! Three times a second it runs one script. That counts the replica, carries out what its breakers ask for,
//! and tells whether the notices or the controls have changed.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::oneshot;

use super::controls::Controls;
use super::error::{Cause, FleetError};
use super::member::Member;
use super::outage::{Outages, Request};
use super::presence::{Presence, Profile};
use super::script;
use super::time::Time;
use crate::policy::circuit_breaker::CircuitBreakerSettings;
use crate::registry::{Registry, WeakRegistry};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(333);
/// The pause after a round that failed. Corrupt data can be large, and stays until someone deletes it.
const AFTER_FAILURE: Duration = Duration::from_millis(500);
const AFTER_CORRUPTION: Duration = Duration::from_secs(5);

struct Rounds {
    member: Arc<Member>,
    controls: Arc<Controls>,
    presence: Presence,
    outages: Outages,
    /// That of the notices which this replica has read.
    notices_stamp: Option<u64>,
}

#[derive(Serialize)]
struct Round<'a> {
    id: &'a str,
    /// As last known here, for counting votes.
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<u32>,
    stamp: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answered: Option<Time>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    actions: &'a [Request],
}

/// The count of the replicas, the two stamps, the notices if they have changed, and an answer to each action.
type Reply = ((u32, u32, bool), u64, u64, Vec<(String, Vec<u8>)>, Vec<Option<u64>>);

pub(super) async fn run(
    member: Arc<Member>,
    controls: Arc<Controls>,
    registry: WeakRegistry,
    tried: oneshot::Sender<()>,
) {
    let (presence, outages, notices_stamp) = Default::default();
    let mut rounds = Rounds { member, controls, presence, outages, notices_stamp };
    let mut tried = Some(tried);
    while let Some(registry) = registry.upgrade().filter(|_| !rounds.member.link.has_left()) {
        let outcome = rounds.round(&registry).await;
        let cause = outcome.as_ref().err().map(|error| error.cause);
        rounds.member.note_connection(outcome);
        if cause == Some(Cause::Refused) {
            // A server that refuses writes can still be read.
            let _ = rounds.controls.exchange(&rounds.member).await;
        }
        rounds.controls.apply(&rounds.member, &registry);
        drop((registry, tried.take()));
        tokio::time::sleep(match cause {
            None => BETWEEN_ROUNDS,
            Some(Cause::Corrupt) => AFTER_CORRUPTION,
            Some(_) => AFTER_FAILURE,
        })
        .await;
    }
}

impl Rounds {
    async fn round(&mut self, registry: &Registry) -> Result<(), FleetError> {
        let (member, keys) = (&*self.member, &self.member.keys);
        let connected = member.connect().await;
        let actions = self.outages.plan(registry, member);
        connected?;
        let round = Round {
            id: &member.identity.id,
            replicas: (!actions.is_empty()).then(|| member.link.replicas()),
            stamp: self.notices_stamp,
            answered: self.outages.answered,
            actions: &actions,
        };
        let own = actions.iter().map(|action| keys.of(&format!("outage:{}", action.subject.0)));
        let all: Vec<_> =
            [keys.of("replicas"), keys.of("controls")].into_iter().chain(own).collect();
        let (reply, now) = member.run::<Reply>(&script::ROUND, all, &round).await?;
        let ((all, heard, is_forgotten), controls_stamp, notices_stamp, notices, answers) = reply;

        member.count_replicas(all, heard, is_forgotten);
        if self.notices_stamp != Some(notices_stamp) {
            self.outages.read_notices(&keys.of("state"), notices)?;
            self.notices_stamp = Some(notices_stamp);
        }
        self.outages.hear(registry, member, actions.into_iter().zip(answers), now);
        if !self.controls.is_in_step(controls_stamp) {
            self.controls.exchange(member).await?;
        }
        if is_forgotten {
            self.presence = Presence::default();
        }
        if member.link.has_left() {
            return Ok(());
        }
        let profile = self.profile(registry);
        self.presence.keep_up(&self.member, profile).await
    }

    fn profile(&self, registry: &Registry) -> Profile {
        let breakers = registry.all::<CircuitBreakerSettings>();
        let states = breakers.iter().map(|breaker| (breaker.name(), breaker.main.state()));
        let states = self.outages.tripped_keys().chain(states);
        Profile::new(&self.member.identity.name, states, self.outages.probing())
    }
}

/// The runtime may end before the registry does, as it does when a program ends, so nothing is logged.
impl Drop for Rounds {
    fn drop(&mut self) {
        self.member.set_connection(Err(FleetError::new("the runtime that joined it has ended")));
    }
}
