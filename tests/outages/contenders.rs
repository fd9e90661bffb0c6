//! The ways to send a request that are compared. Each is a real annotated function.

use std::io;

use resilience_core::{bulkhead, circuit_breaker, hedge};

use super::dependency::Request;
use super::ordinary::{Case, GOOD};
use super::player::{Guard, Play, on_paused_time};
use super::score::Score;
use super::weather::{Outcome, Trouble};

#[derive(Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    alone: Guard,
    /// With a key for each replica, which gives each its own state, as a process would have.
    among_replicas: Guard,
}

impl Contender {
    pub fn play(self, play: Play, seed: u64) -> Score {
        let guard = if play.has_replicas() { self.among_replicas } else { self.alone };
        on_paused_time(seed, play.through(guard))
    }

    pub fn play_trouble(self, trouble: Trouble, seed: u64) -> Outcome {
        let (play, prospects) = trouble.play(seed);
        prospects.judge(self.play(play, seed))
    }

    /// Gives the good calls that did not fail, in percent of those that do not fail with no guard.
    pub fn play_ordinary(self, case: &Case, pace: f64, seed: u64) -> f64 {
        let good =
            |contender: Self| contender.play(case.play(pace, seed), seed).by_class[GOOD.name];
        let guarded = good(self);
        let unavoidable = if guarded.failed > 0.0 { good(NOTHING).failed } else { 0.0 };
        100.0 * ((guarded.calls - guarded.failed) / (guarded.calls - unavoidable)).min(1.0)
    }
}

/// The settings can read the call through the name that is given first.
macro_rules! contender {
    ($name:literal, |$request:ident| $($policy:ident($($setting:tt)*)),* $(; #[$shared:meta])?) => {{
        $(#[$shared])?
        $(#[$policy($($setting)*)])*
        async fn alone($request: Request) -> io::Result<()> {
            $request.send().await
        }

        $(#[$shared])?
        $(#[$policy(key = $request.call.replica, $($setting)*)])*
        async fn among_replicas($request: Request) -> io::Result<()> {
            $request.send().await
        }

        Contender {
            name: $name,
            alone: |request| Box::pin(alone(request)),
            among_replicas: |request| Box::pin(among_replicas(request)),
        }
    }};
    ($name:literal $(, $($policies:tt)*)?) => { contender!($name, |request| $($($policies)*)?) };
}

pub const NOTHING: Contender = contender!("Nothing");
pub const BREAKER: Contender = contender!("`#[circuit_breaker]`", circuit_breaker());
pub const ADAPTIVE: Contender =
    contender!("With `#[bulkhead(adaptive)]`", circuit_breaker(), bulkhead(adaptive));

/// It knows each call's priority, and takes its class for its tenant.
pub const RANKED: Contender = contender!(
    "With `priority` and `fair`",
    |request| circuit_breaker(),
    bulkhead(adaptive, priority = request.call.class.priority, fair = request.call.class.name)
);

/// A second attempt is as much work as the first, so here a hedge can only do harm.
pub const HEDGED: Contender =
    contender!("A breaker and a hedge", circuit_breaker(); #[hedge(idempotent)]);
pub const ADAPTIVE_HEDGED: Contender = contender!(
    "With `#[hedge]` too",
    circuit_breaker(),
    bulkhead(adaptive);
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
