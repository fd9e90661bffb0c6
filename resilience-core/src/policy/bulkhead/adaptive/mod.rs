//! The adaptive limiter: a concurrency limit that is in force only while the dependency is overloaded.
//!
//! ```text
//! timed calls ─▶ signal ─▶ round ─▶ a measurement ─▶ algorithm ─▶ a limit, and the reason for it
//! ```
//!
//! It acts early, because a wrong limit only makes calls wait. Nothing here reads a clock or takes a
//! lock: the caller passes in the time. The tuned numbers are in `tuning`.
//!
//! These are all of its 22 rules, each with its file. The word in brackets is the reason in the log.
//!
//! 1. `signal`: a fast failure is no sample. A timeout is a *loss*, and so is a late failure or drop.
//! 2. `round`: the next calls to begin are evaluated together, by their fastest quarter and their median.
//! 3. `hung_calls`: a call that has hung does not count against the limit.
//! 4. `limiter`: a round whose calls have hung starts again.
//! 5. `limiter`: a late round brings a limit of the calls in flight (`latency_rose`).
//! 6. `limiter`: a limit that holds no call back is lifted (`unused`).
//! 7. `limiter`: a limit under which no call ends is lifted (`silence`).
//! 8. `vegas`: while there is no limit, the baseline follows the median.
//! 9. `vegas`: a new limit is on trial. A late round cuts it deeply (`queue`), and any other doubles it (`room`).
//! 10. `vegas`, `descent`: the trial ends when a cut has made calls faster.
//! 11. `vegas`: after that, the limit moves by the number of calls that Little's law gives (`queue`, `room`).
//! 12. `descent`: if the throughput follows the load, the latency is the new baseline (`slower_work`).
//! 13. `descent`: so is a latency that has jumped far beyond what the load explains (`slower_work`).
//! 14. `vegas`: so is one that stays very high for many rounds (`slower_work`).
//! 15. `vegas`: now and then the limit is halved, to look for a lower baseline (`probe`, `probe_ended`).
//! 16. `stretch`: a small limit that stays slow is raised for a round (`probe`, `probe_ended`, `slower_work`).
//! 17. `vegas`: a round of losses halves the limit (`losses`).
//! 18. `vegas`, `signal`: losses at the lowest limit lift it, and are then ignored (`futile`).
//! 19. `limiter`, `answers`: on a server, only answers count, less a few brief ones.
//! 20. `answers`: on a server, the fastest answer to any client decides what is late.
//! 21. `answers`: on a server, the baseline is at least the time by which slow answers are overtaken.
//! 22. `term`: on a server, all requests are let in now and then (`opened`, `renewed`, `expired`).
#![allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "latencies and limits are positive estimates"
)]

mod algorithm;
mod answers;
mod descent;
mod hung_calls;
mod limiter;
mod round;
mod signal;
mod stretch;
mod term;
mod tuning;
mod vegas;

pub(super) use limiter::AdaptiveLimiter;
pub(crate) use limiter::TimedCall;
