//! Joining a fleet, and what a replica can ask of it.

use std::fmt;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::controls::{self, FleetOrder};
use super::error::FleetError;
use super::member::Member;
use super::options::Fleet;
use super::server::{Batch, PATIENCE};
use super::status::{FleetStatus, Replica};
use super::{presence, quota, rounds};
use crate::policy::circuit_breaker::control::Control;
use crate::registry::{Registry, WeakRegistry};

/// A replica's place in its fleet. Clones share it, and dropping it does not leave.
#[derive(Clone)]
pub struct Membership {
    member: Arc<Member>,
    registry: WeakRegistry,
}

impl Registry {
    /// Makes this registry a replica of `fleet`, in place of any that it had joined.
    ///
    /// It waits at most a second for the first exchange. A server that cannot be reached is no error:
    /// the replica goes on alone, and joins when it can. Two tasks do the work, on the current runtime.
    pub async fn join(&self, fleet: Fleet) -> Membership {
        if let Some(earlier) = self.fleet() {
            // Its server may be slow to take the farewell.
            earlier.member.leave();
            tokio::spawn(async move { earlier.leave().await });
        }
        let member = Arc::new(Member::new(fleet, Arc::clone(self.bus())));
        let membership = Membership { member: Arc::clone(&member), registry: self.downgrade() };
        self.set_fleet(membership.clone());
        let (tried, first_round) = oneshot::channel();
        tokio::spawn(rounds::run(Arc::clone(&member), self.downgrade(), tried));
        tokio::spawn(quota::run(member, self.downgrade()));
        let _ = tokio::time::timeout(PATIENCE, first_round).await;
        membership
    }

    /// The fleet that it has joined, and not left.
    pub fn fleet(&self) -> Option<Membership> {
        self.latest_fleet::<Membership>().filter(|membership| !membership.member.view().has_left())
    }
}

impl Membership {
    /// How this replica stands, as of its latest exchange.
    pub fn status(&self) -> FleetStatus {
        self.member.status()
    }

    /// Asks the server for all replicas, sorted by name.
    ///
    /// # Errors
    ///
    /// The server did not answer within a second, or refused.
    pub async fn replicas(&self) -> Result<Vec<Replica>, FleetError> {
        presence::list(&self.member).await
    }

    /// Sets a control on this breaker in every replica, now and in those that start later, whether or not
    /// it is `shared`. It holds here when this returns, and elsewhere within a second.
    ///
    /// # Errors
    ///
    /// This replica has no such breaker, or the server cannot store the control. Nothing changes.
    pub async fn hold(&self, breaker: &str, control: Control) -> Result<(), FleetError> {
        self.give(breaker, Some(&control), None).await.map(drop)
    }

    /// Resets this breaker in every replica, which lifts any earlier control, local ones too.
    ///
    /// # Errors
    ///
    /// As for [`hold`](Self::hold).
    pub async fn reset(&self, breaker: &str) -> Result<(), FleetError> {
        self.give(breaker, None, None).await.map(drop)
    }

    /// Leaves the fleet, so that the others need not keep this replica's share free. Call it when the
    /// service shuts down, after its last call: shared rates are whole again here.
    pub async fn leave(&self) {
        self.member.leave();
        // If this fails, the others find the replica silent, and forget it later.
        let _ = self.member.send(presence::farewell(&self.member)).await;
        self.member.fleet.server.hang_up();
    }

    /// Gives a control or a reset, unless the breaker here has moved on from `version`, and tells whether it did.
    ///
    /// A write that times out may still be carried out. So the server must first take a harmless one;
    /// after that the control stands, and a failed write is made up for like any that the server lost.
    pub(crate) async fn give(
        &self,
        breaker: &str,
        control: Option<&Control>,
        version: Option<u64>,
    ) -> Result<bool, FleetError> {
        let member = &self.member;
        let registry = self.registry.upgrade().filter(|_| !member.view().has_left());
        let registry =
            registry.ok_or_else(|| FleetError::new("this replica has left the fleet"))?;
        let here = registry.circuit_breaker(breaker).ok_or_else(|| {
            FleetError::new(format_args!("there is no circuit breaker `{breaker}`"))
        })?;
        let mut batch = Batch::default();
        let (time, stored) = (batch.time(), controls::try_write(&mut batch, &member.keys));
        let mut replies = member.send(batch).await?;
        replies.check_all()?;
        let (clock, stored) = (replies.reading(time)?, replies.take(stored)?);

        member.controls.lock().learn(&member.keys, &stored)?;
        if let Some(version) = version {
            // What another replica has only just given must move the version on too.
            controls::apply(&member.controls, &registry, clock);
            if here.snapshot().version != version || !here.core().claim_version(version) {
                return Ok(false);
            }
        }
        let mut batch = Batch::default();
        {
            let mut controls = member.controls.lock();
            controls.give(breaker, FleetOrder::of(control, clock.now(), &member.fleet.id));
            controls.write_back(&mut batch, &member.keys, &stored);
        }
        controls::apply(&member.controls, &registry, clock);
        let _ = member.send(batch).await;
        Ok(true)
    }
}

impl fmt::Debug for Membership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Membership").field(&self.status()).finish()
    }
}
