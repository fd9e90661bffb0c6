//! The rate limit: at most `rate` tokens are spent in any stretch of length `per`.
//!
//! It is a sliding-window log. A call spends as many tokens as it costs, and each token comes back `per`
//! after it was spent.
//!
//! - `log` records when tokens were spent.
//! - `schedule` adds the calls that wait, and the tokens that are held for calls at a later gate.
//! - `limiter` puts the schedule under a lock. `credit` lets calls skip that lock at high rates.
//! - `gate` is what one attempt does with all that, and `settling` corrects its cost afterwards.
//! - `share` lets a fleet cap the tokens at this replica's part of the rate.

mod cost;
mod credit;
pub(crate) mod gate;
pub(crate) mod limiter;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "only a fleet reads every entry"))]
pub(crate) mod log;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
pub(crate) mod request;
pub(crate) mod schedule;
mod settings;
mod settling;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]
pub(crate) mod share;
#[cfg(feature = "admin")]
mod status_text;

pub use cost::Cost;
pub use gate::rate_limits;
pub use limiter::RateLimitStats;
pub use settings::{RateLimitSettings, names};
pub use settling::{SettlingGate, settling};
