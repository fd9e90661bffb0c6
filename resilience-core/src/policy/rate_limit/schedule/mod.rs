//! Decides which call gets each token. It has no lock and reads no clock.
//!
//! ```text
//!            a token is free           it asks again           its body starts
//!   queued ─────────────────▶ offered ───────────────▶ held ─────────────────▶ spent
//!     ▲                          │ it does not
//!     └────── passed over ◀──────┘
//! ```
//!
//! Offered and held tokens count against the rate and do not expire. A token is logged only when it is
//! really used, so a call that is late cannot crowd the next stretch, and one that gives up while it
//! waits spends nothing.
//!
//! A call may cost several tokens. While it waits for them nobody passes it, so it is not starved.
//!
//! Any call that comes by makes the offers that are due. The first waiter's alarm is exact, as it is
//! woken when it becomes first. The others' alarms only matter if those ahead are no longer polled.

mod queueing;
mod tokens;

pub(super) use queueing::{WaitAnswer, WaitRequest};
pub(super) use tokens::Schedule;
pub(crate) use tokens::Taking;
