//! Replicas that share outages, rates and controls through a Redis or Valkey server.
//!
//! Whatever replicas must agree on is decided by a Lua script on the server, which runs atomically: who gets
//! a token, whether a vote passes, who probes, and which control is the latest. The scripts are in `scripts`.
//!
//! Two background tasks call them. `rounds` keeps the replica counted, and its breakers and controls in step.
//! `rate` fetches tokens for the shared rate limits. The policies reach both through `link`.

mod connection;
mod controls;
mod error;
mod keys;
mod link;
mod member;
mod membership;
mod options;
mod outage;
mod presence;
mod rate;
mod record;
mod rounds;
mod script;
#[cfg(all(test, unix))]
mod simulation;
mod status;
mod time;

pub use error::FleetError;
pub use membership::Membership;
pub use options::Fleet;
pub use status::{FleetStatus, Replica};
