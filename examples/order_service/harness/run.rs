//! One build of the shop under load, and what can be measured of it afterwards.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use reqwest::StatusCode;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::health::{Health, Switchboard};
use super::loopback;
use super::providers::{self, Charge, PaymentCall};
use super::shoppers::{Errand, Shoppers, Visit};
use crate::shop::client::Providers;

/// The shop has recovered when this many orders in a row are confirmed.
const STREAK: usize = 10;

pub struct Runner {
    close: oneshot::Sender<()>,
    task: JoinHandle<anyhow::Result<Run>>,
}

impl Runner {
    pub fn start(shop: fn(Providers) -> Router, board: &Arc<Switchboard>) -> Self {
        let (close, closing) = oneshot::channel();
        let board = Arc::clone(board);
        let task = tokio::spawn(async move {
            let (providers, books) = providers::start(&board).await?;
            let url = loopback::serve(shop(providers)).await?;
            let visits = Shoppers::visit(url, board, closing).await?;
            Ok(Run { visits, calls: books.calls.to_vec(), ledger: books.ledger.to_vec() })
        });
        Self { close, task }
    }

    pub async fn finish(self) -> anyhow::Result<Run> {
        drop(self.close);
        self.task.await?
    }
}

/// What the shoppers and the payment provider saw. None of it comes from the library's counters.
pub struct Run {
    /// In the order in which they were sent.
    pub visits: Vec<Visit>,
    pub calls: Vec<PaymentCall>,
    pub ledger: Vec<Charge>,
}

impl Run {
    pub fn orders(&self) -> impl Iterator<Item = &Visit> {
        self.visits.iter().filter(|visit| visit.is_order())
    }

    pub fn calls_while(&self, health: Health) -> usize {
        self.calls.iter().filter(|call| call.health == health).count()
    }

    /// The latency of orders, confirmed or not, that were sent while payment had this health
    /// and pricing was well.
    pub fn order_latency(&self, health: Health, percentile: usize) -> Option<Duration> {
        let orders = self
            .orders()
            .filter(|order| order.payment == health && order.pricing == Health::Healthy);
        let mut latencies: Vec<_> = orders.map(|order| order.latency).collect();
        latencies.sort();
        let rank = (latencies.len() * percentile).div_ceil(100);
        latencies.get(rank.checked_sub(1)?).copied()
    }

    /// The percentage of these visits that succeeded; not a number if there were none.
    pub fn served(&self, among: impl Fn(&Visit) -> bool) -> f64 {
        let visits = || self.visits.iter().filter(|visit| among(visit));
        let successes: f64 = visits().map(|visit| f64::from(visit.succeeded())).sum();
        100.0 * successes / visits().map(|_| 1.0).sum::<f64>()
    }

    pub fn hours_served(&self) -> f64 {
        self.served(|visit| visit.errand == Errand::Hours)
    }

    pub fn hours_served_while_slow(&self) -> f64 {
        self.served(|visit| visit.errand == Errand::Hours && visit.payment == Health::Slow)
    }

    pub fn pages_served_without_pricing(&self) -> f64 {
        self.served(|visit| visit.errand == Errand::Product && visit.pricing == Health::Down)
    }

    pub fn orders_confirmed_while_pricing_hangs(&self) -> f64 {
        self.served(|visit| visit.is_order() && visit.pricing == Health::Hung)
    }

    /// From the first order after payment was mended to the first confirmation of a streak.
    pub fn time_to_recover(&self) -> Option<Duration> {
        let orders: Vec<_> = self.orders().collect();
        let last_sick = orders.iter().rposition(|order| order.payment != Health::Healthy)?;
        let later = &orders[last_sick + 1..];
        let streak = later.windows(STREAK).find(|streak| streak.iter().all(|o| o.succeeded()))?;
        Some(streak[0].sent - later[0].sent + streak[0].latency)
    }

    /// Orders whose answer the ledger contradicts: confirmed without exactly that one charge, told
    /// that no money moved when some did, or charged twice.
    pub fn false_answers(&self) -> usize {
        let is_false = |order: &&Visit| {
            let payments = self.ledger.iter().map(|charge| charge.payment);
            let charged: Vec<_> =
                payments.filter(|payment| order.errand == Errand::Order(payment.order)).collect();
            match order.status {
                Some(StatusCode::OK) => order.receipt.is_none_or(|receipt| charged != [receipt]),
                Some(StatusCode::GATEWAY_TIMEOUT) | None => charged.len() > 1,
                Some(_) => !charged.is_empty(),
            }
        };
        self.orders().filter(is_false).count()
    }
}
