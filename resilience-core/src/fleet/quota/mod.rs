//! The task that leases the tokens of shared rate limits.
//!
//! It keeps an account for each limit in use. In one exchange with the server it writes the `ledger` of each
//! account that is due, reads those of the other replicas, and grants the tokens that were free.

mod client;
mod ledger;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use client::{LeaseClient, LeaseRequest};
use ledger::Others;
use tokio::time::Instant;

use super::error::FleetError;
use super::member::{Member, MemberView, RESETTLING};
use super::outage::ROUND;
use super::record;
use super::server::{Batch, Replies, ReplySlot};
use super::shared_state::EPOCH;
use super::time::ClockReading;
use crate::policy::link::Asker;
use crate::policy::rate_limit::RateLimitSettings;
use crate::registry::{Lease, Registry, WeakRegistry};

/// The most limits in one exchange, so that it ends in good time.
const MOST_AT_ONCE: usize = 200;
/// How long a limit whose key holds corrupt data goes on alone before it looks again.
const AFTER_CORRUPTION: Duration = Duration::from_secs(5);
/// A key outlasts its tokens by this much, whichever replica set its expiry last.
const SPARE: Duration = Duration::from_secs(10);

/// A limit that has spent tokens which still count, or wants some.
struct Account {
    limiter: Lease<RateLimitSettings>,
    key: String,
    client: LeaseClient,
    /// The field of its ledger on the server, if it has written one.
    field: Option<String>,
    due: Option<Instant>,
    not_before: Instant,
}

/// So that it asks again, of this fleet or another.
impl Drop for Account {
    fn drop(&mut self) {
        self.limiter.dismiss(true);
    }
}

struct LeaseTask {
    member: Arc<Member>,
    accounts: BTreeMap<Asker, Account>,
    /// Of the ledgers that it has written.
    serial: u64,
    rejoinings: u64,
    swept: Instant,
}

pub(super) async fn run(member: Arc<Member>, registry: WeakRegistry) {
    let mut quotas = LeaseTask {
        member,
        accounts: BTreeMap::new(),
        serial: 0,
        rejoinings: 0,
        swept: Instant::now(),
    };
    while let Some(registry) = registry.upgrade().filter(|_| !quotas.member.view().has_left()) {
        let view = quotas.member.view();
        quotas.take_requests(&registry, &view);
        drop(registry);
        let mut next = Instant::now() + ROUND;
        if let Some(clock) = view.clock.filter(|_| view.is_connected()) {
            if let Err(error) = quotas.exchange(&view, clock).await {
                quotas.member.note_connection(Err(error));
                quotas
                    .accounts
                    .values()
                    .for_each(|account| account.limiter.go_alone(Duration::ZERO));
                continue;
            }
            next =
                quotas.accounts.values().filter_map(|account| account.due).fold(next, Instant::min);
        }
        tokio::task::coop::consume_budget().await;
        if next > Instant::now() {
            let _ = tokio::time::timeout_at(next, quotas.member.link().rate_limits.arrival()).await;
        }
    }
}

impl LeaseTask {
    fn take_requests(&mut self, registry: &Registry, view: &MemberView) {
        let now = Instant::now();
        if now - self.swept >= RESETTLING {
            self.swept = now;
            // One with a ledger to put right stays for that, if it can be done.
            self.accounts.retain(|_, it| {
                it.due.is_some() && view.is_connected() || !it.limiter.dismiss(false)
            });
        }
        for asker in self.member.link().rate_limits.take() {
            let Some(instance) = registry.find::<RateLimitSettings>(asker.name) else { continue };
            let account = self.accounts.entry(asker).or_insert_with_key(|asker| Account {
                limiter: asker
                    .key
                    .as_deref()
                    .map_or_else(|| instance.main.clone(), |key| instance.lease(key)),
                key: self.member.keys.ledgers(&self.member.keys.subject(asker)),
                client: LeaseClient::default(),
                field: None,
                due: None,
                not_before: now,
            });
            account.due = Some(account.not_before.min(account.due.unwrap_or(account.not_before)));
        }
        if std::mem::replace(&mut self.rejoinings, view.rejoinings) != view.rejoinings {
            self.accounts.values_mut().for_each(|account| account.due = Some(now));
        }
    }

    /// Writes the ledger of each limit that is due, reads the others', and then takes back what was not free.
    async fn exchange(&mut self, view: &MemberView, clock: ClockReading) -> Result<(), FleetError> {
        let (member, now) = (&self.member, Instant::now());
        let (mut batch, mut requests) = (Batch::default(), Vec::new());
        let mut due: Vec<_> =
            self.accounts.values_mut().filter(|it| it.due.is_some_and(|due| due <= now)).collect();
        if due.is_empty() {
            return Ok(());
        }
        due.sort_by_key(|account| account.due);
        let time = batch.time();
        let mut next_field = || {
            self.serial += 1;
            ledger::field(&member.fleet.id, self.serial)
        };
        for account in due.into_iter().take(MOST_AT_ONCE) {
            account.due = None;
            let Some(usage) = account.limiter.usage() else { continue };
            let request = account.client.request(usage, clock, now);
            let written = account.write(&mut batch, next_field(), &request, request.tokens());
            batch.expire(&account.key, request.counts_until() - clock.at(now) + SPARE);
            let stored = batch.get("HGETALL", &account.key);
            requests.push((account, request, [written, stored]));
        }
        let epoch = batch.add("HGET", &member.keys.shared_state(), EPOCH);
        let mut replies = member.send(batch).await?;
        let reading = replies.reading(time)?;
        member.set_clock(reading);
        let has_data = replies.take::<Option<String>>(epoch)? == view.epoch;

        let mut corrections = Batch::default();
        for (account, request, slots) in requests {
            let others = account.read(&mut replies, slots, reading);
            let others = others.inspect_err(|problem| member.note_problem(problem));
            let (Ok(others), true) = (&others, has_data) else {
                let pause = if others.is_ok() { RESETTLING } else { AFTER_CORRUPTION };
                account.not_before = Instant::now() + pause;
                account.limiter.go_alone(pause);
                continue;
            };
            let tokens = account.settle(&request, others, view, reading);
            if tokens < request.tokens() {
                account.write(&mut corrections, next_field(), &request, tokens);
            }
            if !others.outdated.is_empty() {
                corrections.add("HDEL", &account.key, &others.outdated);
            }
            // Another replica has a longer `per`.
            if others.last > request.counts_until() + SPARE / 2 {
                corrections.expire(&account.key, others.last - reading.time + SPARE);
            }
        }
        member.send(corrections).await.map(drop)
    }
}

impl Account {
    fn write(
        &mut self,
        batch: &mut Batch,
        field: String,
        request: &LeaseRequest,
        tokens: u64,
    ) -> ReplySlot {
        let written =
            batch.add("HSET", &self.key, (&field, record::write(&request.ledger(tokens))));
        if let Some(earlier) = self.field.replace(field) {
            batch.add("HDEL", &self.key, earlier);
        }
        written
    }

    fn read(
        &self,
        replies: &mut Replies,
        [written, stored]: [ReplySlot; 2],
        reading: ClockReading,
    ) -> Result<Others, FleetError> {
        replies.check(written)?;
        Others::read(
            &self.key,
            &replies.take(stored)?,
            self.field.as_deref().unwrap_or_default(),
            reading.time,
        )
    }

    /// Hands the limiter the grant for its request, and gives the number of tokens.
    fn settle(
        &mut self,
        request: &LeaseRequest,
        others: &Others,
        view: &MemberView,
        reading: ClockReading,
    ) -> u64 {
        let (now, whole) = (Instant::now(), u64::from(request.usage().settings.rate));
        let kept_free = whole * u64::from(view.silent) / u64::from(view.replicas);
        let rate = if request.is_dated_rightly(reading.time, now) {
            whole.saturating_sub(kept_free)
        } else {
            0
        };
        let grant = self.client.settle(request, others, rate, reading.time, now);
        // When the lease ends, what is left goes back, and what was spent gets its true date.
        let has_stock = grant.tokens + request.usage().stock.unwrap_or(0) > 0;
        (self.due, self.not_before) = (has_stock.then_some(grant.until), grant.next_exchange);
        self.limiter.receive(grant);
        grant.tokens
    }
}
