//! What the policies do, seen from outside: a module a topic.
//!
//! Names are shared by the whole binary, so each module's start with its topic.
#![allow(clippy::unused_async, reason = "the bodies stand in for real calls")]

mod load;
mod support;

mod adaptive;
mod adaptive_does_no_harm;
mod adaptive_on_a_server;
mod blocking;
mod breaker_automatic;
mod breaker_by_hand;
mod breaker_closed;
mod breaker_hangs;
mod breaker_latency;
mod breaker_ramp;
mod breaker_ready;
mod breaker_recovery;
mod bulkhead;
mod callers;
mod callers_through_handles;
mod controls;
mod deadline_blame;
mod deadlines;
mod drills;
mod errors;
mod events;
mod failure_text;
mod failures;
mod fallback;
mod handles;
mod hedge;
mod hedge_does_no_harm;
mod impl_blocks;
mod isolation;
mod key_overflow;
mod keys;
mod keys_by_hand;
mod names;
mod nesting;
mod quotas;
mod rate_limit;
mod rate_limit_waiters;
mod retry;
mod retry_budget;
mod retry_give_ups;
mod riding;
mod riding_apart;
mod rough_ends;
mod rules;
mod stale;
mod stale_forget;
mod stale_memory;
mod stats;
mod streams;
mod streams_and_the_breaker;
mod timeout;
