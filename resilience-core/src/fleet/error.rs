//! The error of the fleet's public methods and background tasks.

use std::fmt;

/// Why a [`Fleet`](crate::Fleet) cannot be made, or its server did not do what was asked. It never holds
/// a password.
#[derive(Clone, PartialEq, Eq)]
pub struct FleetError {
    message: String,
    /// The server answered, and what it holds is wrong.
    pub(super) is_corrupt: bool,
}

impl FleetError {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), is_corrupt: false }
    }

    pub(super) fn corrupt(key: &str, problem: impl fmt::Display) -> Self {
        let message = format!("the key `{key}` holds what no replica wrote ({problem}); delete it");
        Self { message, is_corrupt: true }
    }
}

impl fmt::Display for FleetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The same as `Display`, since `main` and `unwrap` print this form.
impl fmt::Debug for FleetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for FleetError {}
