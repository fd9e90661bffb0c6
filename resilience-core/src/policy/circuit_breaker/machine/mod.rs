//! The breaker's rules, with no lock, atomic or clock of their own.
//!
//! ```text
//!            a rate is reached            the cooldown ends
//!   Closed ─────────────────────▶ Open ─────────────────────▶ HalfOpen
//!    ▲ │                           ▲  the probes fail or hang   │ ▲ │
//!    │ │                           └────────────────────────────┘ │ │
//!    │ └───────────────────────── silence ────────────────────────┘ │
//!    └──────── the probes pass, or any answer ends a silence ───────┘
//! ```
//!
//! It only moves between states. The window, the rate of successes, the silence, the trial, the outage
//! and the ramp are pieces of their own, which it asks. Time is passed as a function where a call may get by without it.

mod calls;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]
mod fleet;
mod following;
mod history;
mod holds;
mod last_failures;
mod probing;
mod states;
mod streams;

pub(super) use calls::{Ending, Timed};
#[cfg(feature = "fleet")]
pub(crate) use fleet::{Directive, Observation, Phase};
pub(super) use states::{Change, Machine};
