use std::time::Duration;

use crate::settings::{BuiltIn, Range, settings};

settings! {
    /// The effective settings of a [`timeout`](macro@crate::timeout).
    TimeoutSettings for Timeout {
        /// How long each attempt's body may run.
        after(Duration): Duration = BuiltIn::Required, Range::TIME;
    }
    rules = [];
}
