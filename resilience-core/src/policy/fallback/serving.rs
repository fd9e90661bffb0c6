//! Follows a fallback function while it runs, so that its answer or its own failure can be logged with
//! the failure that it was called for.

use std::fmt::Display;

use super::responder::Responder;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::{self, Describe, DescribeValue};
use crate::policy::kind::FallbackForm;

/// Remembers why a fallback function was called, as it may take the cause itself.
pub struct Serving<'a, E> {
    responder: &'a Responder,
    cause: Remembered,
    describe: Describe<E>,
}

enum Remembered {
    /// Nobody reads the log.
    Nothing,
    /// Most calls of an outage, which so need no text.
    Unavailable(Unavailable),
    Text(String),
}

impl Remembered {
    fn text(&self) -> Option<&dyn Display> {
        match self {
            Self::Nothing => None,
            Self::Unavailable(cause) => Some(cause),
            Self::Text(cause) => Some(cause),
        }
    }
}

impl<'a, E> Serving<'a, E> {
    /// Begins to answer `cause`.
    pub fn new<T>(
        responder: &'a Responder,
        cause: &Cause<T, E>,
        describe: Describe<E>,
        of_value: DescribeValue<'_, T>,
    ) -> Self {
        let cause = match cause {
            Cause::Unavailable(unavailable) => Remembered::Unavailable(unavailable.clone()),
            _ if is_logged() => Remembered::Text(failure_text::of_cause(cause, describe, of_value)),
            _ => Remembered::Nothing,
        };
        Self { responder, cause, describe }
    }

    pub(crate) fn served(self) {
        self.responder
            .served(FallbackForm::Function, &|| self.cause.text().map(ToString::to_string));
    }

    /// The function had no value to give.
    pub(crate) fn declined(self) {
        self.responder.let_through(());
    }

    pub(crate) fn failed(self, error: &E) {
        self.responder.let_through(());
        self.responder.failed(&|| {
            let error = failure_text::of_error(error, self.describe);
            let Some(cause) = self.cause.text() else { return error };
            format!("{error} (it was called for: {cause})")
        });
    }
}

fn is_logged() -> bool {
    tracing::enabled!(target: "resilience", tracing::Level::WARN)
}
