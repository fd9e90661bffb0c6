//! What an operator can see and do: events, figures, controls and drills.

mod controls;
mod drills;
mod events;
mod stats;
