//! All of the gateway's resilience. A call goes through `answer`, `admit` and `complete`.

use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use resilience_core::{
    Priority, RateLimit, bulkhead, circuit_breaker, failover, http, rate_limit, stream, timeout,
};

use crate::model::{Prompt, Provider, Tenant, count_tokens};

type Answer = BoxStream<'static, Result<Bytes>>;

const HOUR: Duration = Duration::from_secs(3600);

pub struct Gateway {
    client: reqwest::Client,
    providers: Vec<Provider>,
    plans: RateLimit,
}

impl Gateway {
    pub fn new(client: reqwest::Client, providers: Vec<Provider>) -> Result<Self> {
        let plans = RateLimit::builder("plan").keyed().key_labels(8).computed_rate().per(HOUR);
        Ok(Self { client, providers, plans: plans.shared(true).register()? })
    }

    /// Charges the tenant. This is outside the failover, so a call is charged once, however many
    /// providers it tries. It is written by hand because only the stream's end tells the cost.
    pub async fn answer(&self, tenant: &Tenant, prompt: &Prompt) -> Result<Answer> {
        let plan = self.plans.for_key(tenant.name).with_rate(tenant.tokens_per_hour);
        let reservation = plan.cost(prompt.max_tokens).reserve().await?;
        // A reservation that is only dropped costs all of `max_tokens`. The guard settles it on
        // every exit, also when no provider answers, the stream breaks or the client leaves.
        let mut bill = scopeguard::guard((reservation, 0), |(it, tokens)| it.settle(tokens));
        let answer = self.admit(tenant, prompt).await?;
        Ok(answer.inspect_ok(move |chunk| bill.1 += count_tokens(chunk)).boxed())
    }

    /// When the gateway is full, people go before batch jobs, and no tenant crowds out the others.
    #[bulkhead(
        name = "gateway",
        max = 40,
        priority = if prompt.is_batch { Priority::Low } else { Priority::High },
        fair = tenant.name,
        stream
    )]
    async fn admit(&self, tenant: &Tenant, prompt: &Prompt) -> Result<Answer> {
        self.complete(prompt).await
    }

    /// Each provider has its own breaker, its own quota, and one second for its first token.
    #[failover(name = "providers", over = &self.providers, as = provider, spread, idempotent)]
    #[circuit_breaker(name = "provider", key = provider.name, key_labels = 8, shared, rules = http::Rules)]
    #[rate_limit(name = "provider", key = provider.name, rate = provider.calls_per_second, shared)]
    #[timeout(name = "provider", after = "1s", idle = "10s", lifetime = "5m", stream)]
    async fn complete(&self, prompt: &Prompt) -> Result<Answer> {
        let response = self.client.post(provider.url.clone()).json(prompt).send().await?;
        let tokens = http::error_for_status(response)?.bytes_stream().err_into();
        // A provider can send its head and then hang. Until the first token, the call can move on.
        Ok(stream::started(tokens).await?.boxed())
    }
}
