//! Shares the outages of breakers with the fleet.
//!
//! A breaker gets a `follower` when it fails here, or when the server has a notice about it. This module
//! collects the followers' actions for each round, and hands them what the server has answered.

mod follower;
mod recent;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub(super) use follower::Follower;
use follower::{Action, Notice};
use serde::Serialize;

use super::error::FleetError;
use super::keys::Subject;
use super::member::Member;
use super::record;
use super::time::Time;
use crate::policy::circuit_breaker::CircuitBreakerSettings;
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::machine::fleet::{Directive, Observation};
use crate::policy::circuit_breaker::state::State;
use crate::policy::link::Asker;
use crate::registry::{Instance, Registry};

/// Beyond so many, a key that fails only here is this replica's own affair.
const MOST_KEYS: usize = 1000;
/// How often a name's keys are searched for one that has a notice, which gives only its hash.
const SEARCH: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Outages {
    followed: BTreeMap<Subject, Followed>,
    notices: BTreeMap<Subject, Notice>,
    searched_at: Time,
    /// Each of its breakers that had a notice at this time has heard of that.
    pub(super) answered: Option<Time>,
}

#[derive(Serialize)]
pub(super) struct Request {
    pub(super) subject: Subject,
    /// The start of the outage that the action is meant for.
    #[serde(skip_serializing_if = "Option::is_none")]
    opening: Option<Time>,
    action: Action,
}

struct Followed {
    instance: Arc<Instance<CircuitBreakerSettings>>,
    key: Option<Arc<str>>,
    /// As of the latest round.
    is_tripped: bool,
    is_probing: bool,
}

impl Followed {
    /// `None` if its key has been evicted.
    fn breaker<R>(&self, act: impl FnOnce(&Breaker) -> R) -> Option<R> {
        match &self.key {
            Some(key) => self.instance.read_key(&**key, act),
            None => Some(act(&self.instance.main)),
        }
    }

    /// `None` also if it is not shared.
    fn follower<R>(
        &self,
        act: impl FnOnce(&mut Follower, &Observation) -> (R, Option<Directive>),
    ) -> Option<R> {
        self.breaker(|breaker| {
            breaker.consult(|place, seen| {
                let follower: &mut dyn Any =
                    &mut **place.get_or_insert_with(|| Box::<Follower>::default());
                act(follower.downcast_mut().expect("there is one kind"), seen)
            })
        })?
    }
}

/// So that the breaker asks again at its next failure, of this fleet or another.
impl Drop for Followed {
    fn drop(&mut self) {
        self.breaker(|breaker| breaker.consult(|place, _| (place.take(), None)));
    }
}

impl Outages {
    /// Also without the server, or the requests of ever new keys would pile up.
    pub(super) fn plan(&mut self, registry: &Registry, member: &Member) -> Vec<Request> {
        for asker in member.link.breakers.take() {
            let has_room = asker.key.is_none() || self.followed.len() < MOST_KEYS;
            self.follow(registry, member, asker, has_room);
        }
        let mut requests = Vec::new();
        self.followed.retain(|subject, followed| {
            let planned = followed.follower(|it, seen| {
                ((it.plan(seen), it.outage(), it.is_tripped(), it.is_idle(seen.now)), None)
            });
            let Some((action, opening, is_tripped, false)) = planned else { return false };
            followed.is_tripped = is_tripped;
            followed.is_probing = matches!(action, Some(Action::Probing));
            requests.extend(action.map(|action| Request {
                subject: subject.clone(),
                opening,
                action,
            }));
            true
        });
        requests
    }

    pub(super) fn read_notices(
        &mut self,
        key: &str,
        notices: Vec<(String, Vec<u8>)>,
    ) -> Result<(), FleetError> {
        let read =
            |(subject, notice): (_, Vec<_>)| Ok((Subject(subject), record::read(key, &notice)?));
        self.notices = notices.into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// A breaker whose key is corrupt has no answer, and so probes when its own cooldown has passed.
    pub(super) fn hear(
        &mut self,
        registry: &Registry,
        member: &Member,
        answers: impl Iterator<Item = (Request, Option<u64>)>,
        time: Time,
    ) {
        self.notices.retain(|_, notice| notice.ends > time);
        self.search(registry, member, time);
        let waits: BTreeMap<_, _> =
            answers.filter_map(|(it, wait)| Some((it.subject, wait?))).collect();
        for (subject, followed) in &self.followed {
            let notice = self.notices.get(subject).copied();
            let wait = Duration::from_millis(waits.get(subject).copied().unwrap_or(0));
            followed.follower(|it, seen| ((), it.hear(notice, wait, time, seen.now)));
        }
    }

    fn follow(&mut self, registry: &Registry, member: &Member, asker: Asker, has_room: bool) {
        let subject = member.keys.subject(&asker);
        if let Some(instance) = registry.find(asker.name)
            && !self.followed.contains_key(&subject)
        {
            let followed =
                Followed { instance, key: asker.key, is_tripped: false, is_probing: false };
            if has_room {
                self.followed.insert(subject, followed);
            }
        }
    }

    /// Follows this replica's breakers that are in trouble elsewhere.
    fn search(&mut self, registry: &Registry, member: &Member, time: Time) {
        let sought = self.notices.keys().filter(|subject| !self.followed.contains_key(subject));
        let (sought, put_off): (BTreeSet<_>, _) =
            sought.cloned().partition(|it| !it.has_key() || time - self.searched_at >= SEARCH);
        if put_off.is_empty() {
            self.answered = Some(time);
        }
        if sought.iter().any(Subject::has_key) {
            self.searched_at = time;
        }
        for name in sought.iter().map(Subject::name).collect::<BTreeSet<_>>() {
            let Some(instance) = registry.find::<CircuitBreakerSettings>(name) else { continue };
            let keys = instance.read_keys(|_| ()).into_iter().map(|(key, ())| Some(key.into()));
            for key in keys.chain((!instance.is_keyed()).then_some(None)) {
                let asker = Asker { name: instance.name(), key };
                if sought.contains(&member.keys.subject(&asker)) {
                    self.follow(registry, member, asker, true);
                }
            }
        }
    }

    /// The names that have a shared key which is not closed.
    pub(super) fn tripped_keys(&self) -> impl Iterator<Item = (&str, State)> {
        let tripped = self.followed.values().filter(|it| it.key.is_some() && it.is_tripped);
        let names: BTreeSet<_> = tripped.map(|it| it.instance.name()).collect();
        names.into_iter().map(|name| (name, State::Open))
    }

    pub(super) fn probing(&self) -> impl Iterator<Item = &str> {
        self.followed.values().filter(|it| it.is_probing).map(|it| it.instance.name())
    }
}
