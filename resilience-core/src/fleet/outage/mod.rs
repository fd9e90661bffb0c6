//! Shares the outages of breakers with the fleet.
//!
//! A breaker gets a `follower` when it fails here, or when the shared state has a notice about it. In each
//! round the follower makes a plan, and this module turns that plan into commands for the server.

mod follower;
mod vote;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub(super) use follower::ROUND;
use follower::{Follower, FollowerRequest, TURN};
use vote::REPORT_LASTS;

use super::error::FleetError;
use super::keys::Subject;
use super::member::Member;
use super::notice::Notices;
use super::record;
use super::server::{Batch, Fields, Replies, ReplySlot};
use super::shared_state::{self, SharedState};
use super::time::{Time, millis};
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::state::State;
use crate::policy::circuit_breaker::{CircuitBreakerSettings, Directive};
use crate::policy::link::Asker;
use crate::registry::{Instance, Registry};

/// Beyond so many, a failing key is this replica's own affair.
const MOST_KEYS: usize = 1000;
/// How often a name's keys are searched for one that is in the shared state, which has only its hash.
const SEARCH: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Outages {
    followed: BTreeMap<Subject, Followed>,
    searched_at: Time,
}

struct Followed {
    instance: Arc<Instance<CircuitBreakerSettings>>,
    key: Option<Arc<str>>,
    follower: Follower,
}

impl Followed {
    /// `None` if its key has been evicted.
    fn with<R>(&self, act: impl Fn(&Breaker) -> R) -> Option<R> {
        match &self.key {
            Some(key) => self.instance.read_key(&**key, act),
            None => Some(act(&self.instance.main)),
        }
    }

    fn direct(&self, directive: Directive) {
        self.with(|breaker| breaker.direct(directive));
    }
}

/// So that the breaker asks again at its next failure, of this fleet or another.
impl Drop for Followed {
    fn drop(&mut self) {
        self.direct(Directive::Dismiss);
    }
}

pub(super) struct Question {
    subject: Subject,
    request: FollowerRequest,
    slot: ReplySlot,
    recovered_at: Time,
}

impl Question {
    fn ask(
        subject: &Subject,
        request: FollowerRequest,
        recovered_at: Time,
        member: &Member,
        now: Time,
        batch: &mut Batch,
    ) -> Self {
        let (keys, claim) = (&member.keys, (&member.fleet.id, "NX", "PX", millis(TURN)));
        let slot = match request {
            FollowerRequest::Count => {
                batch.add("SET", &keys.counter(subject, now.round_up(ROUND).0), claim)
            }
            FollowerRequest::Reports => batch.get("HGETALL", &keys.reports(subject)),
            FollowerRequest::Turn(due) => batch.add("SET", &keys.turn(subject, due.0), claim),
            FollowerRequest::KeepTurn(due) => batch.expire(&keys.turn(subject, due.0), TURN),
        };
        Self { subject: subject.clone(), request, slot, recovered_at }
    }
}

impl Outages {
    /// Also without the server, or the requests of ever new keys would pile up.
    pub(super) fn take_requests(&mut self, registry: &Registry, member: &Member) {
        for asker in member.link().breakers.take() {
            self.follow(registry, member, asker);
        }
    }

    pub(super) fn step(
        &mut self,
        registry: &Registry,
        member: &Member,
        shared_state: &SharedState,
        now: Time,
        batch: &mut Batch,
    ) -> Vec<Question> {
        for asker in self.search(registry, member, shared_state, now) {
            self.follow(registry, member, asker);
        }
        let (keys, id, mut questions) = (&member.keys, &member.fleet.id, Vec::new());
        self.followed.retain(|subject, followed| {
            let Some(Some(seen)) = followed.with(Breaker::observe) else { return false };
            let notices = shared_state.notices.get(subject).copied().unwrap_or_default();
            let plan = followed.follower.step(seen, &notices, now);
            plan.directive.inspect(|&directive| followed.direct(directive));
            plan.notice
                .inspect(|notice| shared_state::post(batch, &keys.shared_state(), subject, notice));
            if let Some(report) = plan.report {
                batch.add("HSET", &keys.reports(subject), (id, record::write(&report)));
                batch.expire(&keys.reports(subject), 2 * REPORT_LASTS);
            }
            let recovered_at = notices.recovered_at;
            let ask = |request| Question::ask(subject, request, recovered_at, member, now, batch);
            questions.extend(plan.request.map(ask));
            !followed.follower.is_idle(&notices, now)
        });
        questions
    }

    /// Gives the questions that follow from the answers.
    pub(super) fn hear(
        &mut self,
        questions: &[Question],
        replies: &mut Replies,
        member: &Member,
        now: Time,
        batch: &mut Batch,
    ) -> Vec<Question> {
        let written = replies.check_all().map(|()| None);
        let answered =
            questions.iter().map(|question| self.answer(question, replies, member, now, batch));
        let answered = answered.chain([written]);
        answered
            .filter_map(|it| it.inspect_err(|problem| member.note_problem(problem)).ok()?)
            .collect()
    }

    fn answer(
        &mut self,
        Question { subject, request, slot, recovered_at }: &Question,
        replies: &mut Replies,
        member: &Member,
        now: Time,
        batch: &mut Batch,
    ) -> Result<Option<Question>, FleetError> {
        let Some(followed) = self.followed.get_mut(subject) else { return Ok(None) };
        match *request {
            FollowerRequest::Count if replies.take::<Option<String>>(*slot)?.is_some() => {
                let next = Question::ask(
                    subject,
                    FollowerRequest::Reports,
                    *recovered_at,
                    member,
                    now,
                    batch,
                );
                return Ok(Some(next));
            }
            FollowerRequest::Reports => {
                let (key, stored) = (member.keys.reports(subject), replies.take::<Fields>(*slot)?);
                let reports: Vec<_> = stored
                    .values()
                    .map(|report| record::read(&key, report))
                    .collect::<Result<_, _>>()?;
                if let Some(opening) = followed.follower.hear_reports(&reports, *recovered_at, now)
                {
                    shared_state::post(batch, &member.keys.shared_state(), subject, &opening);
                }
            }
            FollowerRequest::Turn(due) if replies.take::<Option<String>>(*slot)?.is_some() => {
                followed.follower.get_turn(due).inspect(|&directive| followed.direct(directive));
            }
            FollowerRequest::Count | FollowerRequest::Turn(_) | FollowerRequest::KeepTurn(_) => {}
        }
        Ok(None)
    }

    fn follow(&mut self, registry: &Registry, member: &Member, asker: Asker) {
        let Some(instance) = registry.find(asker.name) else { return };
        let subject = member.keys.subject(&asker);
        if !self.followed.contains_key(&subject) {
            let followed = Followed { instance, key: asker.key, follower: Follower::default() };
            if followed.key.is_none() || self.followed.len() < MOST_KEYS {
                self.followed.insert(subject, followed);
            }
        }
    }

    /// This replica's breakers that are in trouble elsewhere, and not followed.
    fn search(
        &mut self,
        registry: &Registry,
        member: &Member,
        shared_state: &SharedState,
        now: Time,
    ) -> Vec<Asker> {
        let is_sought = |subject: &Subject| {
            shared_state.notices.get(subject).is_some_and(Notices::is_trouble)
                && !self.followed.contains_key(subject)
        };
        let may_search_keys = now - self.searched_at >= SEARCH;
        let sought = shared_state
            .notices
            .keys()
            .filter(|it| is_sought(it) && (may_search_keys || !it.has_key()));
        let names: BTreeSet<_> = sought.map(Subject::name).collect();
        let mut askers = Vec::new();
        for instance in
            names.into_iter().filter_map(|name| registry.find::<CircuitBreakerSettings>(name))
        {
            let (name, keys) = (instance.name(), instance.read_keys(|_| ()));
            let keys = keys.into_iter().map(|(key, ())| Some(key.into()));
            let all =
                keys.chain((!instance.is_keyed()).then_some(None)).map(|key| Asker { name, key });
            askers.extend(all.filter(|asker| is_sought(&member.keys.subject(asker))));
        }
        if may_search_keys {
            self.searched_at = now;
        }
        askers
    }

    /// The names that have a shared key which is not closed.
    pub(super) fn tripped_keys(&self) -> impl Iterator<Item = (&str, State)> {
        let tripped =
            self.followed.values().filter(|it| it.key.is_some() && it.follower.is_tripped());
        let names: BTreeSet<_> = tripped.map(|it| it.instance.name()).collect();
        names.into_iter().map(|name| (name, State::Open))
    }

    pub(super) fn probing(&self) -> impl Iterator<Item = &str> {
        self.followed.values().filter(|it| it.follower.is_probing()).map(|it| it.instance.name())
    }
}
