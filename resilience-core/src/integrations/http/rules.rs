//! The rules for the two ends of an HTTP call, which differ in whom a status blames.

use super::answer::{Answer, is_about_account, is_servers_error};
use super::cause::Finding;
use super::parts::{is_callers_fault, is_failure};
use super::response::Response;
use crate::integrations::any_error::AnyError;
use crate::integrations::unanswered;
use crate::outcome::error::Unavailable;
use crate::outcome::rules::{self, Handling, ValueRules};

/// The rules for a client's call, as [the module](super) describes them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules;

impl<E: AnyError<Via>, Via> rules::Rules<E, Via> for Rules {
    fn ignore(&self, error: &E) -> bool {
        is_callers_fault(error)
    }

    fn concerns_target(&self, error: &E) -> bool {
        let finding = Finding::search(error.as_error());
        matches!(finding, Some(Finding::Status(answer)) if is_about_account(answer.status))
    }

    fn on_error(&self, error: &E) -> Handling {
        match Finding::search(error.as_error()) {
            Some(Finding::Status(answer)) => answer.handling(),
            Some(Finding::InvalidRequest) => Handling::new(),
            _ => unanswered::handling(error.as_error()),
        }
    }
}

impl<T: Response> ValueRules<T> for Rules {
    fn fail_if(&self, response: &T) -> bool {
        is_failure(response)
    }

    fn value_concerns_target(&self, response: &T) -> bool {
        is_about_account(response.status())
    }

    fn describe(&self, value: &T) -> Option<String> {
        Some(format!("HTTP status {}", value.status()))
    }

    fn on_bad_value(&self, response: &T) -> Handling {
        Answer::of(response).handling()
    }
}

/// The rules for a server's handler or layer: a 5xx is a failure, and so is every error.
///
/// 408 and 429 are one client's doing, and must not shut out the others. A 429 from a rate limit
/// further in is not a success either, as nothing was served. Nor is a 501 or a 505.
///
/// Of the failures, a retry without `idempotent` repeats only a 503.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerRules;

impl<E> rules::Rules<E> for ServerRules {
    fn on_error(&self, _: &E) -> Handling {
        Handling::new().in_doubt()
    }
}

impl<B> ValueRules<http::Response<B>> for ServerRules {
    fn fail_if(&self, response: &http::Response<B>) -> bool {
        is_servers_error(response.status())
            || response.status().is_client_error()
                && response.extensions().get::<Unavailable>().is_some()
    }

    fn describe(&self, value: &http::Response<B>) -> Option<String> {
        Rules.describe(value)
    }

    fn on_bad_value(&self, response: &http::Response<B>) -> Handling {
        if !is_servers_error(response.status()) {
            return Handling::new().not_counted().not_retried();
        }
        Answer::of(response).handling()
    }
}
