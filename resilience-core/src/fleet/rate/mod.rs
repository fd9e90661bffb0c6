//! The task that fetches the tokens of shared rate limits.
//!
//! It keeps an agenda of the limits that want a visit. In one exchange with the server it sends the requests
//! of all that are due, and hands each its answer.

mod exchange;
mod fraction;
mod lease;
mod ledger;
mod quota;

use std::any::Any;
use std::collections::btree_map::OccupiedEntry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use exchange::{Ask, Sent, Visit};
pub(super) use quota::Quota;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::error::FleetError;
use super::link::Link;
use super::member::Member;
use super::script;
use super::time::Time;
use crate::policy::link::Asker;
use crate::policy::rate_limit::RateLimitSettings;
use crate::policy::rate_limit::share::Usage;
use crate::registry::{Lease, Registry, WeakRegistry};
use crate::util::clock::{Nanos, SECOND};

/// The most limits in one exchange, so that it ends in good time.
const MOST_AT_ONCE: usize = 200;
/// A replica reads about so many rates in a second only to watch them.
const WATCHED_EACH_SECOND: u64 = 10;
/// How often it looks for limits without keys that no call has brought to the agenda.
const SURVEY: Duration = Duration::from_secs(1);

type Limiter = Lease<RateLimitSettings>;

pub(super) struct Rates {
    member: Arc<Member>,
    agenda: BTreeMap<(Instant, Asker), Limiter>,
    due: HashMap<Asker, Instant>,
    /// The requests of the exchange that has no answer yet. They are sent again until it has one.
    unanswered: Vec<(Asker, Limiter, (Ask, Sent))>,
    /// The number of the present exchange, and of the latest that was sent. The server knows a repeat by it.
    serial: u64,
    latest_sent: u64,
}

pub(super) async fn run(rates: Arc<Mutex<Rates>>, link: Arc<Link>, registry: WeakRegistry) {
    let mut survey = Instant::now();
    while let Some(registry) = registry.upgrade().filter(|_| !link.has_left()) {
        let (mut rates, mut askers) = (rates.lock().await, link.rate_limits.take());
        if survey <= Instant::now() {
            survey = Instant::now() + SURVEY;
            let all = registry.all::<RateLimitSettings>().into_iter().filter(|it| !it.is_keyed());
            let all = all.map(|instance| Asker { name: instance.name(), key: None });
            askers.extend(all.filter(|asker| !rates.due.contains_key(asker)));
        }
        rates.take_requests(&registry, askers);
        drop(registry);
        rates.exchange(false).await;
        let next = rates.agenda.keys().next().map_or(survey, |(due, _)| survey.min(*due));
        drop(rates);
        tokio::task::coop::consume_budget().await;
        if next > Instant::now() {
            let _ = tokio::time::timeout_at(next, link.rate_limits.arrival.notified()).await;
        }
    }
    // Calls that wait for an exchange can have their tokens now.
    rates.lock().await.close().await;
}

impl Rates {
    pub(super) fn new(member: Arc<Member>) -> Self {
        let (agenda, due, unanswered) = Default::default();
        Self { member, agenda, due, unanswered, serial: 1, latest_sent: 0 }
    }

    /// Reports what every limit has spent, and gives back the rest.
    pub(super) async fn close(&mut self) {
        while !self.agenda.is_empty() {
            self.exchange(true).await;
        }
    }

    fn take_requests(&mut self, registry: &Registry, askers: Vec<Asker>) {
        for asker in askers {
            let Some(instance) = registry.find::<RateLimitSettings>(asker.name) else { continue };
            let key = asker.key.as_deref();
            let limiter = key.map_or_else(|| instance.main.clone(), |key| instance.lease(key));
            self.schedule(asker, limiter, Instant::now());
        }
    }

    /// The earlier of two visits stands.
    fn schedule(&mut self, asker: Asker, limiter: Limiter, mut due: Instant) {
        if let Some(&other) = self.due.get(&asker) {
            self.agenda.remove(&(other, asker.clone()));
            due = due.min(other);
        }
        self.due.insert(asker.clone(), due);
        self.agenda.insert((due, asker), limiter);
    }

    fn visit(&self, asker: &Asker, limiter: &Limiter, is_last: bool) -> Visit {
        let watch_every = SECOND * (self.agenda.len() as u64 / WATCHED_EACH_SECOND).max(1);
        Visit {
            clock: self.member.clock(),
            start: limiter.clock.instant(0),
            watch_every,
            is_keyed: asker.key.is_some(),
            is_last,
        }
    }

    async fn exchange(&mut self, is_last: bool) {
        self.ask(is_last).await;
        // Nothing new may overtake an exchange that has no answer, so the limits then wait as if alone.
        let (now, is_stuck) = (Instant::now(), !self.unanswered.is_empty());
        for _ in 0..MOST_AT_ONCE {
            let first = self.agenda.first_entry().filter(|it| is_last || it.key().0 <= now);
            let Some(((_, asker), limiter)) = first.map(OccupiedEntry::remove_entry) else { break };
            self.due.remove(&asker);
            let mut visit = self.visit(&asker, &limiter, is_last);
            visit.clock.take_if(|_| is_stuck);
            match self.with_quota(&limiter, |quota, usage, now| quota.plan(usage, visit, now)) {
                Some(Ok(request)) => self.unanswered.push((asker, limiter, request)),
                Some(Err(Some(due))) if !is_last => {
                    let due = limiter.clock.instant(due);
                    self.schedule(asker, limiter, due);
                }
                _ => {}
            }
        }
        self.ask(is_last).await;
    }

    /// Sends the requests that have no answer, if the server is there.
    async fn ask(&mut self, is_last: bool) {
        if self.unanswered.is_empty() || !self.member.link.is_connected() {
            return;
        }
        let (seen, answers) = match self.send().await {
            Ok(answers) => answers,
            Err(error) => {
                self.member.note_connection(Err(error));
                // Their calls can take from the fraction now.
                for (_, limiter, _) in &self.unanswered {
                    self.with_quota(limiter, |_, _, _| ());
                }
                return;
            }
        };
        self.serial += 1;
        for ((asker, limiter, request), answer) in
            std::mem::take(&mut self.unanswered).into_iter().zip(answers)
        {
            let (visit, answer) =
                (self.visit(&asker, &limiter, is_last), (answer.as_deref(), seen));
            let due = self.with_quota(&limiter, |it, usage, now| {
                it.receive(request, answer, usage, visit, now)
            });
            if let Some(due) =
                due.flatten().filter(|_| !is_last).map(|due| limiter.clock.instant(due))
            {
                self.schedule(asker, limiter, due);
            }
        }
    }

    async fn send(&mut self) -> Result<(Time, Vec<Option<Vec<i64>>>), FleetError> {
        let Member { keys, identity, .. } = &*self.member;
        let name = |asker| format!("rate:{}", keys.subject(asker).0);
        let mut all = vec![keys.of(&format!("answer:{}", identity.id))];
        all.extend(self.unanswered.iter().map(|(asker, ..)| keys.of(&name(asker))));
        for (asker, _, (ask, _)) in &mut self.unanswered {
            if let Some(place) = &mut ask.import {
                all.push(keys.in_format(1, &format!("rate:{}", keys.subject(asker).0)));
                // The script counts from one, and its first key is the fleet's state.
                *place = all.len() + 1;
            }
        }
        let asks: Vec<_> = self.unanswered.iter().map(|(_, _, (ask, _))| ask).collect();
        let mut request = json!({ "serial": self.serial, "asks": asks });
        if std::mem::replace(&mut self.latest_sent, self.serial) == self.serial {
            request["is_repeated"] = true.into();
        }
        let ((seen, answers), _) =
            self.member.run::<(u64, _)>(&script::TAKE, all, &request).await?;
        Ok((Time::try_from(seen).map_err(FleetError::new)?, answers))
    }

    /// `None` if the limit is not shared, or by now belongs to another fleet.
    fn with_quota<R>(
        &self,
        limiter: &Limiter,
        act: impl FnOnce(&mut Quota, &Usage<'_>, Nanos) -> R,
    ) -> Option<R> {
        limiter.consult(|share, usage, now| {
            let quota = (share as &mut dyn Any).downcast_mut::<Quota>()?;
            Arc::ptr_eq(&quota.link, &self.member.link).then(|| act(quota, usage, now))
        })?
    }
}
