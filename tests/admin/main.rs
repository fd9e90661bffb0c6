//! The admin router, over real connections on loopback.

mod browser;
mod changes;
mod controls;
mod drills;
mod errors;
mod events;
mod history;
mod holding;
mod keys;
mod metrics;
mod mounting;
mod overload;
mod status;
mod support;
