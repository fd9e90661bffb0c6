//! A limit that is in force only while calls queue up at the dependency. All of it is handed the time.
//!
//! ```text
//!           a queue does harm            no answer comes
//!  watching ─────────────────▶ limiting ───────────────▶ stalled
//!    │ ▲    ◀─────────────────          ◀───────────────
//!    │ │    nobody is held back            any answer
//!    │ └─ any answer ──────────────────┐
//!    └─── hung calls fill half of max ─▶ stalled, with no queue known
//! ```

mod baseline;
mod cohort;
mod ending;
mod governor;
mod late_answers;
mod search;
mod throttle;
mod trend;
mod watch;

pub(super) use governor::Governor;
