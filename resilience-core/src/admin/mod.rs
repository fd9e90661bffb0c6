//! A live status page with controls, and the JSON behind it, as an axum [`Router`](axum::Router).
//!
//! ```no_run
//! use resilience_core::{admin::Admin, registry};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let admin = Admin::new(registry()).token(std::env::var("ADMIN_TOKEN")?)?;
//! let app: axum::Router = axum::Router::new().nest_service("/resilience", admin.router());
//! # Ok(()) }
//! ```
//!
//! | Route | Gives |
//! |---|---|
//! | `GET /` | the page |
//! | `GET /status` | every instance, the recent changes, and the fleet if it has joined one |
//! | `GET /history` | each instance's calls over the last 15 minutes |
//! | `GET /health` | `ok` or `degraded`, both with status 200 |
//! | `GET /metrics` | metrics for Prometheus |
//! | `GET /events` | a stream of server-sent events |
//! | `GET /keys` | the keys of one instance; needs the token |
//! | `POST /control` | sets a circuit breaker by hand; needs the token |
//! | `POST /drill` | starts or stops a drill; needs the token and the feature `chaos` |
//! | `GET /view`, `POST /withdraw` | the page's own, in no fixed form |
//!
//! Whoever reaches the router can read names, settings and counters, so serve it on a private port.

mod access;
mod action;
mod audit;
mod auth;
mod charts;
mod control;
#[cfg(feature = "chaos")]
mod drill;
mod events;
mod health;
mod history;
mod journal;
mod json;
mod keys;
mod metrics;
mod page;
mod reach;
mod receipts;
mod refusal;
#[cfg(feature = "fleet")]
mod roster;
mod router;
mod shared;
mod status;
pub(crate) mod status_text;
mod time;
mod token;
mod tracker;
mod traffic;
mod view;

pub use router::Admin;
pub use token::InvalidToken;
