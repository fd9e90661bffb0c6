//! The hedge: a second attempt beside a slow first one.

mod attempts;
mod does_no_harm;
