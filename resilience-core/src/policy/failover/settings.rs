//! The settings of a failover, with their defaults and ranges.

use crate::settings::{BuiltIn, Range, settings};

/// No call looks further into its targets, so an endless iterator of them does no harm.
pub(super) const MOST_TARGETS: u64 = 1000;

settings! {
    /// The effective settings of a failover. [`failover`](macro@crate::failover) lists the defaults.
    FailoverSettings for Failover {
        /// The most targets that one call tries, those that refuse it included.
        max_targets(u32): u32 = BuiltIn::number(MOST_TARGETS),
            Range::numbers(1, MOST_TARGETS, "a whole number from 1 to 1000");
    }
    rules = [];
}
