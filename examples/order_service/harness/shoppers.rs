//! Steady load. Shoppers arrive on the clock, however long the earlier ones are kept waiting.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode, Url};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior};

use super::health::{Health, Provider, Switchboard};
use super::log::Log;
use super::loopback;
use super::providers::SKUS;
use crate::shop::{Order, OrderId, Payment};

/// Each tick brings an order and a look at the opening hours.
pub const TICKS_A_SECOND: u32 = 20;
const TICKS_TO_A_PAGE: u64 = 4;
const TICKS_TO_A_REFUND: u64 = 10;
const PATIENCE: Duration = Duration::from_secs(5);
/// Leaves the small numbers to someone with `curl`.
const FIRST_ORDER: OrderId = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Order(OrderId),
    Refund(OrderId),
    Product,
    Hours,
}

/// One request, as its shopper saw it.
#[derive(Clone, Copy)]
pub struct Visit {
    pub errand: Errand,
    pub sent: Instant,
    pub latency: Duration,
    /// `None` if no answer came.
    pub status: Option<StatusCode>,
    pub receipt: Option<Payment>,
    /// The providers' health when it was sent.
    pub payment: Health,
    pub pricing: Health,
}

impl Visit {
    pub fn is_order(&self) -> bool {
        matches!(self.errand, Errand::Order(_))
    }

    pub fn succeeded(&self) -> bool {
        self.status == Some(StatusCode::OK)
    }
}

pub struct Shoppers {
    http: Client,
    shop: Url,
    board: Arc<Switchboard>,
    visits: Log<Visit>,
}

impl Shoppers {
    /// Sends shoppers until `closing`, then waits for those who are still inside.
    pub async fn visit(
        shop: Url,
        board: Arc<Switchboard>,
        closing: impl Future,
    ) -> anyhow::Result<Vec<Visit>> {
        let http = loopback::client().timeout(PATIENCE).build()?;
        let shoppers = Arc::new(Self { http, shop, board, visits: Log::default() });
        let (confirmed, mut refundable) = mpsc::channel(64);
        let mut inside = JoinSet::new();
        let mut closing = pin!(closing);
        let mut clock = tokio::time::interval(Duration::from_secs(1) / TICKS_A_SECOND);
        // Under `--serve`, a stall of this process must not come back as a burst.
        clock.set_missed_tick_behavior(MissedTickBehavior::Skip);

        for (tick, sku) in (0..).zip(SKUS.into_iter().cycle()) {
            tokio::select! {
                _ = clock.tick() => {}
                _ = &mut closing => break,
            }
            let mut errands = vec![Errand::Order(FIRST_ORDER + tick), Errand::Hours];
            if tick % TICKS_TO_A_PAGE == 0 {
                errands.push(Errand::Product);
            }
            if tick % TICKS_TO_A_REFUND == 0 {
                errands.extend(refundable.try_recv().map(Errand::Refund));
            }
            for errand in errands {
                let (shoppers, confirmed) = (Arc::clone(&shoppers), confirmed.clone());
                inside.spawn(async move {
                    if let Some(receipt) = shoppers.run(errand, sku).await {
                        // Full means that there are refunds enough to come.
                        let _ = confirmed.try_send(receipt.order);
                    }
                });
            }
            while let Some(left) = inside.try_join_next() {
                left?;
            }
        }
        inside.join_all().await;
        let mut visits = shoppers.visits.to_vec();
        visits.sort_by_key(|visit| visit.sent);
        Ok(visits)
    }

    async fn run(&self, errand: Errand, sku: &str) -> Option<Payment> {
        let [payment, pricing] = [Provider::Payment, Provider::Pricing].map(|p| self.board.get(p));
        let sent = Instant::now();
        let (status, receipt) = match self.request(errand, sku).send().await {
            Ok(response) => (Some(response.status()), response.json().await.ok()),
            Err(_) => (None, None),
        };
        let latency = sent.elapsed();
        self.visits.push(Visit { errand, sent, latency, status, receipt, payment, pricing });
        receipt
    }

    fn request(&self, errand: Errand, sku: &str) -> RequestBuilder {
        let Self { http, shop, .. } = self;
        match errand {
            Errand::Order(id) => {
                http.post(format!("{shop}orders")).json(&Order { id, sku: sku.to_owned() })
            }
            Errand::Refund(id) => http.post(format!("{shop}orders/{id}/refund")),
            Errand::Product => http.get(format!("{shop}products/{sku}")),
            Errand::Hours => http.get(format!("{shop}hours")),
        }
    }
}
