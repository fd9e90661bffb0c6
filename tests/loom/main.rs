//! The library's own source files, compiled against loom's locks and atomics, and the models that
//! run them through their interleavings.

#![allow(dead_code, unused_imports, unused_macros, reason = "the models use part of the library")]
#![allow(unexpected_cfgs, reason = "the library is compiled without its features")]

/// Loom's threads share one real thread, so the library's thread-locals must be loom's too.
macro_rules! thread_local {
    ($(#[$doc:meta])* static $name:ident: $Type:ty = const $value:block;) => {
        $(#[$doc])*
        static $name: crate::sync::LocalKey<$Type> = {
            loom::thread_local!(static KEY: $Type = $value);
            crate::sync::LocalKey(&KEY)
        };
    };
}

#[path = "../../resilience-core/src/budget.rs"]
mod budget;
#[path = "../../resilience-core/src/bulkhead/mod.rs"]
mod bulkhead;
#[path = "../../resilience-core/src/circuit_breaker/mod.rs"]
mod circuit_breaker;
#[path = "../../resilience-core/src/clock.rs"]
mod clock;
#[path = "../../resilience-core/src/control.rs"]
mod control;
#[path = "../../resilience-core/src/counters.rs"]
mod counters;
#[path = "../../resilience-core/src/error.rs"]
mod error;
#[path = "../../resilience-core/src/event/mod.rs"]
mod event;
#[path = "../../resilience-core/src/failure_text.rs"]
mod failure_text;
#[path = "../../resilience-core/src/fallback/mod.rs"]
mod fallback;
#[path = "../../resilience-core/src/hedge/mod.rs"]
mod hedge;
#[path = "../../resilience-core/src/histogram.rs"]
mod histogram;
#[path = "../../resilience-core/src/judge.rs"]
mod judge;
#[path = "../../resilience-core/src/registry/keys/mod.rs"]
mod keys;
#[path = "../../resilience-core/src/kind.rs"]
mod kind;
#[path = "../../resilience-core/src/latency.rs"]
mod latency;
#[path = "../../resilience-core/src/link.rs"]
mod link;
#[path = "../../resilience-core/src/outcome.rs"]
mod outcome;
#[path = "../../resilience-core/src/pipeline/mod.rs"]
mod pipeline;
#[path = "../../resilience-core/src/policy.rs"]
mod policy;
#[path = "../../resilience-core/src/rate_limit/mod.rs"]
mod rate_limit;
#[path = "../../resilience-core/src/reporter/mod.rs"]
mod reporter;
#[path = "../../resilience-core/src/retry/mod.rs"]
mod retry;
#[path = "../../resilience-core/src/rules.rs"]
mod rules;
#[path = "../../resilience-core/src/secrets/mod.rs"]
mod secrets;
#[path = "../../resilience-core/src/settings/mod.rs"]
mod settings;
#[path = "../../resilience-core/src/state.rs"]
mod state;
#[path = "../../resilience-core/src/timeout/mod.rs"]
mod timeout;
#[path = "../../resilience-core/src/waiters.rs"]
mod waiters;

#[warn(dead_code, unused_imports)]
mod models;
mod per_thread;
mod sync;
