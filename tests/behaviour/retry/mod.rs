//! The retry and its budget.

mod attempts;
mod budget;
mod give_ups;
