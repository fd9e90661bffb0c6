//! The error of the fleet's public methods and background tasks.

use std::fmt;

use redis::{ErrorKind, RedisError};

use crate::outcome::failure_text::of_display;

/// Why a [`Fleet`](crate::Fleet) cannot be made, or its server did not do what was asked. It never holds
/// a password.
#[derive(Clone, PartialEq, Eq)]
pub struct FleetError {
    message: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The server said no, and changed nothing.
    Refused,
    /// The server answered, and what it holds is wrong.
    Corrupt,
    /// A control was sent, and no answer came.
    InDoubt,
    Other,
}

impl FleetError {
    /// Whether a control was sent and no answer came, so that it may have been stored. After any other error,
    /// nothing has changed.
    pub fn is_in_doubt(&self) -> bool {
        self.cause == Cause::InDoubt
    }

    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), cause: Cause::Other }
    }

    pub(super) fn corrupt(key: &str) -> Self {
        let message = format!("the key `{key}` holds what no replica wrote; delete it");
        Self { message, cause: Cause::Corrupt }
    }

    /// The same failure, of a request that carried a control.
    pub(super) fn of_control(self) -> Self {
        if self.cause != Cause::Other {
            return self;
        }
        let message = format!("the control was sent, and may or may not have been stored: {self}");
        Self { message, cause: Cause::InDoubt }
    }

    /// A server that does not know the command to sign in quotes its arguments, the password among them, so
    /// its words are not passed on.
    pub(super) fn of_client(error: &RedisError) -> Self {
        let detail = error.detail().unwrap_or_default();
        match (error.kind(), error.code()) {
            (ErrorKind::AuthenticationFailed, _) | (_, Some("WRONGPASS")) => {
                Self::new("the server refused the user or the password")
            }
            _ if detail.starts_with("unknown command") => {
                Self::new("the server does not know the command to sign in, or to run a script")
            }
            (_, Some("CORRUPT")) => Self::corrupt(detail),
            (_, Some(code)) => {
                let message = format!("the server says: {code} {}", of_display(&detail));
                Self { message, cause: Cause::Refused }
            }
            _ => Self::new(of_display(error)),
        }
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
