//! Joining a fleet, and what a replica can ask of it.

use std::fmt;
use std::sync::Arc;

use tokio::sync::{Mutex, oneshot};
use tokio::time::{Instant, timeout};

use super::controls::Controls;
use super::error::FleetError;
use super::link::Link;
use super::member::{Member, PATIENCE};
use super::options::Fleet;
use super::outage::Follower;
use super::rate::{self, Quota, Rates};
use super::status::{FleetStatus, Replica};
use super::{presence, rounds};
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::follower;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::link::{self, Asker};
use crate::policy::rate_limit::share::Share;
use crate::registry::{Registry, WeakRegistry};

/// How often a control is sent while others come first.
const TRIES: u32 = 5;

/// A replica's place in its fleet. Clones share it, and dropping it does not leave.
#[derive(Clone)]
pub struct Membership {
    pub(super) member: Arc<Member>,
    controls: Arc<Controls>,
    rates: Arc<Mutex<Rates>>,
    registry: WeakRegistry,
}

impl Registry {
    /// Makes this registry a replica of `fleet`, in place of any that it had joined.
    ///
    /// It waits at most a second for the first exchange. A server that cannot be reached is no error:
    /// the replica goes on alone, and joins when it can. Two tasks do the work, on the current runtime.
    pub async fn join(&self, fleet: Fleet) -> Membership {
        let Fleet { identity, server, replicas } = fleet;
        self.join_as(Member::new(identity, Arc::new(server), replicas)).await
    }

    pub(super) async fn join_as(&self, member: Member) -> Membership {
        if let Some(earlier) = self.fleet() {
            // Its server may be slow to take the farewell.
            earlier.member.link.leave();
            tokio::spawn(async move { earlier.leave().await });
        }
        let (member, controls) = (Arc::new(member), Arc::new(Controls::new()));
        let rates = Arc::new(Mutex::new(Rates::new(Arc::clone(&member))));
        let membership = Membership { member, controls, rates, registry: self.downgrade() };
        let Membership { member, controls, rates, registry } = membership.clone();
        self.set_fleet(membership.clone());
        self.bus().link.set(Arc::new(Arc::clone(&member.link)));

        let (tried, first_round) = oneshot::channel();
        tokio::spawn(rate::run(rates, Arc::clone(&member.link), registry.clone()));
        tokio::spawn(rounds::run(member, controls, registry, tried));
        let _ = timeout(PATIENCE, first_round).await;
        membership
    }

    /// The fleet that it has joined, and not left.
    pub fn fleet(&self) -> Option<Membership> {
        self.latest_fleet::<Membership>().filter(|membership| !membership.member.link.has_left())
    }
}

impl link::Fleet for Arc<Link> {
    fn follower(&self, breaker: Asker) -> Option<Box<dyn follower::Follower>> {
        (!self.has_left()).then(|| {
            self.breakers.add(breaker);
            Box::<Follower>::default() as _
        })
    }

    fn share(&self, limit: Option<Asker>) -> Option<Box<dyn Share>> {
        (!self.has_left()).then(|| Box::new(Quota::new(Self::clone(self), limit)) as _)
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
    /// it is `shared`. When this returns `Ok`, the server has stored it. It then holds here, and elsewhere
    /// within a second.
    ///
    /// # Errors
    ///
    /// This replica has no such breaker, or the server cannot store the control, and nothing changes. If the
    /// connection breaks while the control is on its way, the error [is in doubt](FleetError::is_in_doubt).
    pub async fn hold(&self, breaker: &str, control: Control) -> Result<(), FleetError> {
        self.give(breaker, Some(&control), &Signature::default(), None).await.map(drop)
    }

    /// Resets this breaker in every replica, which lifts any earlier control, local ones too.
    ///
    /// # Errors
    ///
    /// As for [`hold`](Self::hold).
    pub async fn reset(&self, breaker: &str) -> Result<(), FleetError> {
        self.give(breaker, None, &Signature::default(), None).await.map(drop)
    }

    /// Gives back the tokens that this replica has not spent, and leaves the fleet. Call it when the service
    /// shuts down, after its last call: shared rates are whole again here. It takes at most three seconds.
    pub async fn leave(&self) {
        let _ = timeout(2 * PATIENCE, async { self.rates.lock().await.close().await }).await;
        self.member.link.leave();
        // If this fails, the others find the replica silent, and forget it later.
        let _ = presence::announce(&self.member, None).await;
        self.member.server.hang_up(Instant::now());
    }

    /// Gives a control or a reset, unless the breaker here has moved on from `version`, and tells whether it did.
    pub(crate) async fn give(
        &self,
        breaker: &str,
        control: Option<&Control>,
        signature: &Signature,
        version: Option<u64>,
    ) -> Result<bool, FleetError> {
        let Self { member, controls, .. } = self;
        let registry = self.registry.upgrade().filter(|_| !member.link.has_left());
        let registry =
            registry.ok_or_else(|| FleetError::new("this replica has left the fleet"))?;
        let here = registry.circuit_breaker(breaker).ok_or_else(|| {
            FleetError::new(format_args!("there is no circuit breaker `{breaker}`"))
        })?;
        for _ in 0..TRIES {
            // What another replica has only just given must come before this, and move the version on.
            controls.exchange(member).await?;
            controls.apply(member, &registry);
            if version.is_some_and(|version| version != here.snapshot().version) {
                return Ok(false);
            }
            if controls.give(member, breaker, control, signature).await? {
                controls.apply(member, &registry);
                return Ok(true);
            }
        }
        Err(FleetError::new("other controls on this breaker kept coming first"))
    }
}

impl fmt::Debug for Membership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Membership").field(&self.status()).finish()
    }
}
