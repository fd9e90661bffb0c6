//! The tenants' clients: people who ask at a steady pace, and batch jobs that keep the gateway full.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use reqwest::{StatusCode, Url};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use super::loopback;
use super::providers::LAST_TOKEN;
use crate::model::{ENTERPRISE, Prompt, TEAM, TRIAL, Tenant, count_tokens};

pub const MAX_TOKENS: u32 = 100;
const BATCH_JOBS_PER_TENANT: usize = 40;

/// What a client saw of one call.
pub struct Call {
    pub tenant: &'static Tenant,
    pub is_batch: bool,
    pub sent: Instant,
    /// The time until the response began.
    pub waited: Duration,
    pub is_over_plan: bool,
    pub is_served: bool,
    pub tokens: u64,
}

pub struct Traffic {
    clients: Arc<Clients>,
    tasks: JoinSet<()>,
}

impl Traffic {
    /// Each call is sent to the receiver when it ends.
    pub fn start(gateway: Url) -> anyhow::Result<(Self, Receiver<Call>)> {
        let (log, calls) = channel();
        // The limit only ends the run of a gateway that hangs.
        let http = loopback::client().timeout(Duration::from_secs(30)).build()?;
        let (is_stopped, interactive_calls) = Default::default();
        let clients = Arc::new(Clients { http, gateway, log, is_stopped, interactive_calls });

        let mut tasks = JoinSet::new();
        for (tenant, per_second) in [(ENTERPRISE, 30), (TEAM, 20), (TRIAL, 10)] {
            tasks.spawn(Arc::clone(&clients).people(tenant, per_second));
        }
        for tenant in [ENTERPRISE, TEAM].repeat(BATCH_JOBS_PER_TENANT) {
            tasks.spawn(Arc::clone(&clients).batch_job(tenant));
        }
        Ok((Self { clients, tasks }, calls))
    }

    /// How many have been sent so far.
    pub fn interactive_calls(&self) -> u32 {
        self.clients.interactive_calls.load(Relaxed)
    }

    /// Lets the calls in flight end, so that every token is counted.
    pub async fn stop(self) {
        self.clients.is_stopped.store(true, Relaxed);
        self.tasks.join_all().await;
    }
}

struct Clients {
    http: reqwest::Client,
    gateway: Url,
    log: Sender<Call>,
    is_stopped: AtomicBool,
    interactive_calls: AtomicU32,
}

impl Clients {
    /// People do not wait for each other, so a slow gateway gets no fewer calls.
    async fn people(self: Arc<Self>, tenant: &'static Tenant, per_second: u32) {
        let mut ticks = interval(Duration::from_secs(1) / per_second);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut calls = JoinSet::new();
        while !self.is_stopped.load(Relaxed) {
            self.interactive_calls.fetch_add(1, Relaxed);
            let clients = Arc::clone(&self);
            calls.spawn(async move { clients.call(tenant, false).await });
            while calls.try_join_next().is_some() {}
            ticks.tick().await;
        }
        calls.join_all().await;
    }

    async fn batch_job(self: Arc<Self>, tenant: &'static Tenant) {
        while !self.is_stopped.load(Relaxed) {
            if !self.call(tenant, true).await {
                sleep(Duration::from_millis(200)).await;
            }
        }
    }

    /// Tells whether the whole answer came.
    async fn call(&self, tenant: &'static Tenant, is_batch: bool) -> bool {
        let request = self.http.post(format!("{}{}/answers", self.gateway, tenant.name));
        let sent = Instant::now();
        let response = request.json(&Prompt { max_tokens: MAX_TOKENS, is_batch }).send().await;
        let waited = sent.elapsed();
        let status = response.as_ref().ok().map(reqwest::Response::status);

        let mut answer = Vec::new();
        if let Ok(mut response) = response.and_then(reqwest::Response::error_for_status) {
            while let Ok(Some(chunk)) = response.chunk().await {
                answer.extend(chunk);
            }
        }
        let is_over_plan = status == Some(StatusCode::TOO_MANY_REQUESTS);
        let (is_served, tokens) = (answer.ends_with(LAST_TOKEN.as_bytes()), count_tokens(&answer));
        // Under `--serve` nobody reads the log.
        _ = self.log.send(Call { tenant, is_batch, sent, waited, is_over_plan, is_served, tokens });
        is_served
    }
}
