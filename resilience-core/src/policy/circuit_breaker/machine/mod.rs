//! The breaker's state machine. It has no lock, atomic or clock of its own.
//!
//! ```text
//!            a rate is reached            the cooldown ends
//!   Closed ─────────────────────▶ Open ─────────────────────▶ HalfOpen
//!    ▲ │                           ▲  the probes fail or hang   │ ▲ │
//!    │ │                           └────────────────────────────┘ │ │
//!    │ └──────────────────── a hang is suspected ─────────────────┘ │
//!    └───────── the probes pass, or an answer ends a hang ──────────┘
//! ```
//!
//! No timer moves it. Whoever uses it first calls `advance`, which makes the moves that were due. Where a
//! call may not need the time, that is passed as a function, so that the clock is read only on demand.
//!
//! Each state has a new *generation*, and each permit carries the generation that admitted it. The
//! invariant is that a call from an earlier generation enters no window and counts as no probe.

mod calls;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]
pub(crate) mod fleet;
mod history;
mod holds;
mod last_failures;
mod probing;
mod states;
mod streams;

pub(super) use calls::{Ending, Timed};
pub(super) use states::{Change, Machine};
