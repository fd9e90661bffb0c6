//! What the server goes through, and the floors that each contender must reach in it.

use std::time::Duration;

/// Before the trouble, so that the policies know the usual latency.
pub const WARM_UP: Duration = Duration::from_secs(10);
/// After it, and part of the score.
pub const AFTERMATH: Duration = Duration::from_secs(30);
/// How long a caller waits before it drops its call.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// Calls a second, to a server that can serve about 240.
pub const USUAL_RATE: f64 = 100.0;
pub const SURGE_RATE: f64 = 500.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Surge,
    /// It accepts requests, and never answers them.
    Hang,
    /// It stops listening.
    Down,
    /// It stops listening, and comes back with a cold cache.
    Restart,
}

impl Trouble {
    pub fn name(self) -> &'static str {
        match self {
            Self::Surge => "five times the load for 30 s",
            Self::Hang => "hangs for 70 s",
            Self::Down => "down for 70 s",
            Self::Restart => "down for 20 s, restarts cold",
        }
    }

    pub fn lasts(self) -> Duration {
        Duration::from_secs(match self {
            Self::Surge => 30,
            Self::Hang | Self::Down => 70,
            Self::Restart => 20,
        })
    }

    pub fn is_on(self, since_start: Duration) -> bool {
        (WARM_UP..WARM_UP + self.lasts()).contains(&since_start)
    }

    /// The simulator's, for the breaker and for it with the adaptive bulkhead. A breaker is no
    /// cure for an overload, and must only do no harm.
    pub fn floors(self, served_unprotected: f64) -> [Floor; 2] {
        match self {
            Self::Surge => [(served_unprotected - 3.0).max(0.0), 90.0]
                .map(|served| Floor { served, wasted: None }),
            Self::Hang => [Floor { served: 80.0, wasted: Some(10.0) }; 2],
            Self::Down => [Floor { served: 80.0, wasted: Some(5.0) }; 2],
            Self::Restart => [Floor { served: 80.0, wasted: None }; 2],
        }
    }
}

/// The least percentage to serve, and the greatest of hopeless calls to send.
#[derive(Clone, Copy)]
pub struct Floor {
    pub served: f64,
    pub wasted: Option<f64>,
}
