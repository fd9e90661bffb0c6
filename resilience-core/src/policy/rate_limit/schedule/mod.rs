//! Who gets each turn, with no lock, atomic or clock of its own.
//!
//! ```text
//!            a turn is free            it asks again           its body starts
//!   queued ─────────────────▶ offered ───────────────▶ held ─────────────────▶ spent
//!     ▲                          │ it does not
//!     └────── passed over ◀──────┘
//! ```
//!
//! Offered and held turns count against the rate and do not expire. A turn is logged only when it is
//! really used, so a call that is late cannot crowd the next stretch, and one that gives up while it
//! waits spends nothing.
//!
//! A call may cost several turns. While it waits for them nobody passes it, so it is not starved.
//!
//! Any call that comes by makes the offers that are due. The first waiter's alarm is exact, as it is
//! woken when it becomes first. The others' alarms only matter if those ahead are no longer polled.

mod queueing;
mod turns;

pub(super) use queueing::{Answer, Request};
pub(super) use turns::Schedule;
pub(crate) use turns::Turn;
