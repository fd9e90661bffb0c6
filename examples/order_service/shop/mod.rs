//! The order service. Every attribute is in `checkout`, `returns` and `catalog`.
//!
//! No number there is tuned to a provider. Those that are written are the shop's own, which no policy
//! could find out: how long a shopper may be kept waiting, how old a price may be, and how the
//! workers are shared.

mod catalog;
mod checkout;
pub mod client;
pub mod error;
mod returns;
pub mod routes;
pub mod workers;

use serde::{Deserialize, Serialize};

use catalog::{price, recommend};
use checkout::charge;
use returns::refund;

pub type OrderId = u64;
pub type Cents = u32;

/// What a shopper sends. Sending the same `id` again is safe.
#[derive(Deserialize, Serialize)]
pub struct Order {
    pub id: OrderId,
    pub sku: String,
}

/// What an order costs. It is the receipt too, once the provider has taken it.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub struct Payment {
    pub order: OrderId,
    pub amount: Cents,
}

#[derive(Serialize)]
pub struct Product {
    pub price: Cents,
    pub see_also: Vec<String>,
}
