//! The ways to send a request that are compared. Each is a real annotated function.

use std::io;

use resilience_core::{bulkhead, circuit_breaker, hedge};

use super::dependency::Request;
use super::ordinary::{Call, Callers, Case};
use super::play::{Guard, Score, on_paused_time, play};
use super::weather::Trouble;

#[derive(Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    alone: Guard,
    /// With a key for each replica, which gives each its own state, as a process would have.
    among_replicas: Guard,
    /// Without its hedge, as such a call cannot be made twice.
    around: fn(Call) -> Call,
}

impl Contender {
    pub fn play(self, trouble: Trouble, seed: u64) -> Score {
        play(trouble, seed, if trouble.replicas > 1 { self.among_replicas } else { self.alone })
    }

    pub fn play_ordinary(self, case: &Case, pace: f64, seed: u64) -> f64 {
        on_paused_time(seed, (case.play)(Callers { guard: self.around, pace }))
    }
}

macro_rules! contender {
    ($name:literal $(, $policy:ident($($setting:tt)*))* $(; #[$shared:meta])?) => {{
        $(#[$shared])?
        $(#[$policy($($setting)*)])*
        async fn alone(request: Request) -> io::Result<()> {
            request.send().await
        }

        $(#[$shared])?
        $(#[$policy(key = request.replica, $($setting)*)])*
        async fn among_replicas(request: Request) -> io::Result<()> {
            request.send().await
        }

        $(#[$policy($($setting)*)])*
        async fn around(call: Call) -> io::Result<()> {
            call.await
        }

        Contender {
            name: $name,
            around: |call| Box::pin(around(call)),
            alone: |request| Box::pin(alone(request)),
            among_replicas: |request| Box::pin(among_replicas(request)),
        }
    }};
}

pub const NOTHING: Contender = contender!("Nothing");
pub const BREAKER: Contender = contender!("`#[circuit_breaker]`", circuit_breaker());
pub const ADAPTIVE: Contender = contender!(
    "With `#[bulkhead(adaptive)]`",
    circuit_breaker(),
    bulkhead(adaptive, max = 1000, wait = "0s")
);

/// A second attempt is as much work as the first, so here a hedge can only do harm.
pub const HEDGED: Contender =
    contender!("A breaker and a hedge", circuit_breaker(); #[hedge(idempotent)]);
pub const ADAPTIVE_HEDGED: Contender = contender!(
    "With `#[hedge]` too",
    circuit_breaker(),
    bulkhead(adaptive, max = 1000, wait = "0s");
    #[hedge(idempotent)]
);

/// Resilience4j's default numbers, on this breaker.
pub const RESILIENCE4J: Contender = contender!(
    "Resilience4j's numbers",
    circuit_breaker(
        failure_rate = 50,
        window = 100,
        min_calls = 100,
        slow_call = "60s",
        slow_call_rate = 100,
        cooldown = "60s",
        probes = 10,
        hang = "off",
    )
);

/// Polly's (version 8).
pub const POLLY: Contender = contender!(
    "Polly's numbers",
    circuit_breaker(
        failure_rate = 10,
        window = "30s",
        min_calls = 100,
        cooldown = "5s",
        probes = 1,
        hang = "off",
    )
);
