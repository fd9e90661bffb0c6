//! Replicas that share outages, rates and controls through a Redis or Valkey server.
//!
//! The server only stores what replicas write, and tells the time. Every decision is made here, by pure
//! parts that are handed that time: `outage::{vote, follower}`, `quota::{ledger, lessee}` and
//! `controls`. Two tasks carry their words to and fro: `rounds` and `quota`.

mod board;
mod controls;
mod error;
mod keys;
mod member;
mod membership;
mod options;
mod outage;
mod presence;
mod quota;
mod record;
mod rounds;
mod server;
#[cfg(test)]
mod simulation;
mod status;
mod time;

pub use error::FleetError;
pub use membership::Membership;
pub use options::Fleet;
pub use status::{FleetStatus, Replica};
