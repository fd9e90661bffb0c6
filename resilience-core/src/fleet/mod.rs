//! Replicas that share outages, rates and controls through a Redis or Valkey server.
//!
//! The server only stores what replicas write, and tells the time. Each replica makes its own decisions,
//! in parts that do no I/O: `outage::{vote, follower}`, `quota::{ledger, client}` and `controls`.
//!
//! Two background tasks talk to the server. `rounds` reads the shared state and keeps the breakers and
//! controls in step with it. `quota` leases tokens for the shared rate limits.

mod controls;
mod error;
mod keys;
mod member;
mod membership;
mod notice;
mod options;
mod outage;
mod presence;
mod quota;
mod record;
mod rounds;
mod server;
mod shared_state;
#[cfg(test)]
mod simulation;
mod status;
mod time;

pub use error::FleetError;
pub use membership::Membership;
pub use options::Fleet;
pub use status::{FleetStatus, Replica};
