//! What the policies do, seen from outside. Each policy has a folder, and so has each topic that
//! concerns them all.
//!
//! The whole binary shares the names of instances, so each file starts its names with its topic.
#![allow(clippy::unused_async, reason = "the bodies stand in for real calls")]

mod load;
mod support;

mod bulkhead;
mod calls;
mod circuit_breaker;
mod failover;
mod fallback;
mod hedge;
mod nested_calls;
mod operations;
mod outcomes;
mod rate_limit;
mod registry;
mod retry;
mod timeout;
