//! The adaptive limiter: a concurrency limit that is in force only while the dependency is overloaded.
//!
//! It has two phases. With no limit in force, the `detector` looks for harm in a sample of the calls.
//! When it finds some, an `active_limit` takes over, and the limit `algorithm` moves that limit to
//! where the queue is short. Both compare latencies with the `baseline`.
//!
//! ```text
//!              the detector finds harm
//!  detecting ──────────────────────────▶ limiting
//!            ◀──────────────────────────
//!             no call needs holding back,
//!             or the limit does not help
//! ```
//!
//! Nothing here reads a clock or takes a lock: the caller passes in the time. The numbers are all in
//! `tuning`.

mod active_limit;
mod algorithm;
mod baseline;
mod cohort;
mod detector;
mod hung_calls;
mod late_answers;
mod limiter;
mod signal;
mod trend;
mod tuning;

pub(super) use limiter::AdaptiveLimiter;
