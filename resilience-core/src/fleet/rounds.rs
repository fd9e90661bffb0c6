//! The task that keeps a replica in step with its fleet.
//!
//! Four times a second it reads the shared state. It then writes this replica's presence, applies the
//! controls, and does what the followers of shared breakers ask for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::controls;
use super::error::FleetError;
use super::member::Member;
use super::outage::{Outages, ROUND};
use super::presence::{Presence, Profile};
use super::server::Batch;
use super::shared_state::{self, EPOCH, SharedState};
use super::time::ClockReading;
use crate::policy::circuit_breaker::CircuitBreakerSettings;
use crate::registry::{Registry, WeakRegistry};

/// The pause after a round that failed. Corrupt data can be large, and stays until someone deletes it.
const AFTER_FAILURE: Duration = Duration::from_millis(500);
const AFTER_CORRUPTION: Duration = Duration::from_secs(5);

struct Rounds {
    member: Arc<Member>,
    presence: Presence,
    outages: Outages,
    /// How long this replica leaves an outdated notice to the others, so that not all remove it at once.
    grace: Duration,
}

pub(super) async fn run(member: Arc<Member>, registry: WeakRegistry, tried: oneshot::Sender<()>) {
    let grace = Duration::from_millis(fastrand::u64(1000..10_000));
    let (presence, outages) = Default::default();
    let (mut rounds, mut tried) = (Rounds { member, presence, outages, grace }, Some(tried));
    while let Some(registry) = registry.upgrade().filter(|_| !rounds.member.view().has_left()) {
        let outcome = rounds.round(&registry).await;
        drop(registry);
        let pause = match &outcome {
            Ok(()) => ROUND,
            Err(error) => {
                rounds.presence = Presence::default();
                if error.is_corrupt { AFTER_CORRUPTION } else { AFTER_FAILURE }
            }
        };
        rounds.member.note_connection(outcome);
        tried.take();
        tokio::time::sleep(pause).await;
    }
}

impl Rounds {
    async fn round(&mut self, registry: &Registry) -> Result<(), FleetError> {
        let read = self.read().await;
        self.outages.take_requests(registry, &self.member);
        let (clock, shared_state) = read?;
        let (member, keys, now) = (&*self.member, &self.member.keys, clock.now());

        // A breaker's own keys go in a batch apart, so that corrupt data there costs only that breaker its fleet.
        let (mut batch, mut for_breakers) = (Batch::default(), Batch::default());
        let mut questions =
            self.outages.step(registry, member, &shared_state, now, &mut for_breakers);
        let profile = self.profile(registry);
        let presence = self.presence.write(&mut batch, member, profile, now);
        let is_in_step = member.controls.lock().is_in_step(&shared_state.controls_stamp);
        let stored = (!is_in_step).then(|| batch.get("HGETALL", &keys.controls()));
        if !shared_state.outdated.is_empty() {
            batch.add("HDEL", &keys.shared_state(), &shared_state.outdated);
        }
        if member.view().has_left() {
            return Ok(());
        }
        let mut replies = member.send(batch).await?;
        replies.check_all()?;
        presence.hear(&mut replies, member)?;

        let mut repairs = Batch::default();
        if let Some(stored) = stored {
            let (stored, mut controls) = (replies.take(stored)?, member.controls.lock());
            controls.learn(keys, &stored)?;
            controls.write_back(&mut repairs, keys, &stored);
            // Any write changes the stamp, so it is checked again in the next round.
            controls.set_in_step(repairs.is_empty().then_some(shared_state.controls_stamp));
        }
        controls::apply(&member.controls, registry, clock);
        member.send(repairs).await?.check_all()?;
        while !for_breakers.is_empty() {
            let mut replies = member.send(std::mem::take(&mut for_breakers)).await?;
            questions =
                self.outages.hear(&questions, &mut replies, member, clock.now(), &mut for_breakers);
        }
        Ok(())
    }

    /// Reads the shared state, and begins a new one if the server has none.
    async fn read(&mut self) -> Result<(ClockReading, SharedState), FleetError> {
        let (member, key) = (&self.member, self.member.keys.shared_state());
        let mut batch = Batch::default();
        let known = member.view().clock.filter(|_| !self.presence.is_due());
        let time = known.ok_or_else(|| batch.time());
        let fields = batch.get("HGETALL", &key);
        let mut replies = member.send(batch).await?;
        let clock =
            time.or_else(|slot| replies.reading(slot).inspect(|&clock| member.set_clock(clock)))?;
        let shared_state = SharedState::read(&key, replies.take(fields)?, clock.now(), self.grace)?;

        let epoch = if let Some(epoch) = &shared_state.epoch {
            epoch.clone()
        } else {
            let mut batch = Batch::default();
            batch.add("HSETNX", &key, (EPOCH, fastrand::u64(..) ^ clock.time.0));
            let epoch = batch.add("HGET", &key, EPOCH);
            let mut replies = member.send(batch).await?;
            replies.check_all()?;
            shared_state::token(&key, &replies.take::<Vec<u8>>(epoch)?)?
        };
        if member.note_epoch(&epoch) {
            self.presence = Presence::default();
            member.controls.lock().set_in_step(None);
        }
        if member.view().is_recounting() {
            self.presence.hurry();
        }
        Ok((clock, shared_state))
    }

    fn profile(&self, registry: &Registry) -> Profile {
        let breakers = registry.all::<CircuitBreakerSettings>();
        let states = breakers.iter().map(|breaker| (breaker.name(), breaker.main.state()));
        let states = self.outages.tripped_keys().chain(states);
        Profile::new(&self.member.fleet.replica_name, states, self.outages.probing())
    }
}

/// The runtime may end before the registry does, as it does when a program ends, so nothing is logged.
impl Drop for Rounds {
    fn drop(&mut self) {
        self.member.go_down(FleetError::new("the runtime that joined it has ended"));
    }
}
