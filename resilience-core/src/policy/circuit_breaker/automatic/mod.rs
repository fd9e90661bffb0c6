//! The rules that let a breaker work with no numbers written.
//!
//! Each rule is a small, pure type that is handed the time. The machine tells it what happens, and
//! asks it one question. All of their numbers are in `tuning`.
//!
//! | Module | Its question |
//! |---|---|
//! | `success_rate` | Are successes overdue? |
//! | `latency_stats` | How long do calls take, and how many run at once? |
//! | `hang` | Do calls hang? |
//! | `open_streams` | How many good streams has the window not heard of yet? |
//! | `outage` | How long is the next cooldown? |
//! | `requested_delays` | Has the dependency asked for a delay? |
//! | `slow_start` | How many calls may run just after an outage? |

pub(super) mod hang;
pub(super) mod latency_stats;
pub(super) mod open_streams;
pub(super) mod outage;
pub(super) mod requested_delays;
pub(super) mod slow_start;
pub(super) mod success_rate;
pub(super) mod tuning;
