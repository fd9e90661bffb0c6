//! A limit that is in force only while calls queue up at the dependency. All of it is handed the time.
//!
//! ```text
//!             a cohort of calls is late               no answer comes
//!  watching ─────────────────────────────▶ limiting ───────────────────▶ stalled
//!           ◀─────────────────────────────          ◀───────────────────
//!             nobody is held back                     any answer
//! ```

mod baseline;
mod cohort;
mod ending;
mod governor;
mod search;
mod throttle;

pub(super) use governor::Governor;
