//! The payment, pricing and recommendation services. Each is a server of its own.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::time::Instant;

use super::health::{Health, Provider, Switchboard};
use super::log::Log;
use super::loopback;
use super::shoppers::Errand;
use crate::shop::client::Providers;
use crate::shop::{Cents, OrderId, Payment};

/// What shoppers buy. The catalogue also has a `samovar`, which no card can pay for.
pub const SKUS: [&str; 3] = ["tea", "mug", "kettle"];
const CARD_LIMIT: Cents = 50_000;

/// What the payment provider has seen, from its own side of the wire.
#[derive(Default)]
pub struct Books {
    pub calls: Log<PaymentCall>,
    pub ledger: Log<Charge>,
}

#[derive(Clone, Copy)]
pub struct PaymentCall {
    pub errand: Errand,
    pub arrived: Instant,
    pub health: Health,
}

#[derive(Clone, Copy)]
pub struct Charge {
    pub payment: Payment,
    idempotency_key: Option<u64>,
}

#[derive(Clone)]
struct Backend {
    board: Arc<Switchboard>,
    books: Arc<Books>,
}

impl Backend {
    fn note_payment_call(&self, errand: Errand) -> Health {
        let health = self.board.get(Provider::Payment);
        self.books.calls.push(PaymentCall { errand, arrived: Instant::now(), health });
        health
    }
}

pub async fn start(board: &Arc<Switchboard>) -> anyhow::Result<(Providers, Arc<Books>)> {
    let backend = Backend { board: Arc::clone(board), books: Arc::default() };
    let serve = |routes: Router<Backend>| loopback::serve(routes.with_state(backend.clone()));
    let payment = Router::new().route("/charges", post(charge)).route("/refunds", post(refund));
    let providers = Providers {
        http: loopback::client().build()?,
        payment: serve(payment).await?,
        pricing: serve(Router::new().route("/prices/{sku}", get(price))).await?,
        recommendations: serve(Router::new().route("/similar/{sku}", get(similar))).await?,
    };
    Ok((providers, backend.books))
}

async fn charge(
    State(backend): State<Backend>,
    headers: HeaderMap,
    Json(payment): Json<Payment>,
) -> impl IntoResponse {
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok()?.parse().ok());
    let ledger = &backend.books.ledger;
    let take_money = || {
        if payment.amount > CARD_LIMIT {
            return Err(StatusCode::PAYMENT_REQUIRED);
        }
        match ledger.find(|charge| key.is_some() && charge.idempotency_key == key) {
            None => ledger.push(Charge { payment, idempotency_key: key }),
            Some(earlier) if earlier.payment == payment => {}
            Some(_) => return Err(StatusCode::CONFLICT),
        }
        Ok(())
    };
    backend.note_payment_call(Errand::Order(payment.order)).answer(take_money).await
}

async fn refund(State(backend): State<Backend>, Json(order): Json<OrderId>) -> impl IntoResponse {
    let find_charge = || {
        let charge = backend.books.ledger.find(|charge| charge.payment.order == order);
        charge.map(|_| ()).ok_or(StatusCode::NOT_FOUND)
    };
    backend.note_payment_call(Errand::Refund(order)).answer(find_charge).await
}

async fn price(State(backend): State<Backend>, Path(sku): Path<String>) -> impl IntoResponse {
    let look_up = || match sku.as_str() {
        "tea" => Ok(450),
        "mug" => Ok(1200),
        "kettle" => Ok(3900),
        "samovar" => Ok(CARD_LIMIT + 1),
        _ => Err(StatusCode::NOT_FOUND),
    };
    backend.board.get(Provider::Pricing).answer(look_up).await
}

async fn similar(State(backend): State<Backend>, Path(sku): Path<String>) -> impl IntoResponse {
    let others = || Ok(SKUS.into_iter().filter(|other| *other != sku).collect::<Vec<_>>());
    backend.board.get(Provider::Recommendations).answer(others).await
}
