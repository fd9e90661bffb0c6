//! The rules for the two ends of a gRPC call, which differ in whom a code blames.

use std::error::Error;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Response, StatusCode};
use tonic::{Code, Status};

use super::finding::Finding;
use super::pushback;
use crate::integrations::any_error::AnyError;
use crate::integrations::http::{Rules as HttpRules, ServerRules as HttpServerRules};
use crate::integrations::unanswered;
use crate::outcome::error::Unavailable;
use crate::outcome::rules::{self, Handling, ValueRules};

/// The rules for a client's call, as [the module](super) describes them.
///
/// In a layer they also count an answer that is not gRPC, such as a proxy's page.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules;

impl<E: AnyError<Via>, Via> rules::Rules<E, Via> for Rules {
    fn ignore(&self, error: &E) -> bool {
        Finding::search(error.as_error()).is_some_and(|found| blames_caller(found.code))
    }

    fn on_error(&self, error: &E) -> Handling {
        handling_of(error.as_error())
    }
}

impl<B> ValueRules<Response<B>> for Rules {
    fn fail_if(&self, response: &Response<B>) -> bool {
        match code_in(response) {
            Some(code) => code != Code::Ok && !blames_caller(code),
            None => !is_grpc(response),
        }
    }

    fn describe(&self, value: &Response<B>) -> Option<String> {
        status_text(value.headers())
            .or_else(|| Some(format!("HTTP status {}, and no gRPC", value.status())))
    }

    fn on_bad_value(&self, response: &Response<B>) -> Handling {
        match code_in(response) {
            Some(code) => Finding::in_response(code, response).handling,
            None => Handling {
                is_in_doubt: HttpRules.on_bad_value(response).is_in_doubt,
                ..pushback::handling(response.headers())
            },
        }
    }
}

/// The rules for a server's method, as [the module](super) describes them.
///
/// In a layer they also count a 5xx. A refusal by a rate limit further in is neither a failure nor a
/// success.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerRules;

impl<E: AnyError<Via>, Via> rules::Rules<E, Via> for ServerRules {
    fn ignore(&self, error: &E) -> bool {
        Finding::search(error.as_error()).is_some_and(|found| blames_caller_on_server(&found))
    }

    fn on_error(&self, error: &E) -> Handling {
        on_server(handling_of(error.as_error()))
    }
}

impl<B> ValueRules<Response<B>> for ServerRules {
    fn fail_if(&self, response: &Response<B>) -> bool {
        let Some(code) = code_in(response) else { return HttpServerRules.fail_if(response) };
        code != Code::Ok && !blames_caller_on_server(&Finding::in_response(code, response))
            || source_in(response).is_some_and(<dyn Error>::is::<Unavailable>)
    }

    fn describe(&self, value: &Response<B>) -> Option<String> {
        status_text(value.headers()).or_else(|| HttpServerRules.describe(value))
    }

    fn on_bad_value(&self, response: &Response<B>) -> Handling {
        match code_in(response).map(|code| Finding::in_response(code, response)) {
            None => HttpServerRules.on_bad_value(response),
            Some(found) if blames_caller_on_server(&found) => {
                Handling::new().not_counted().not_retried()
            }
            Some(found) => on_server(found.handling),
        }
    }
}

/// For `ignore` on a client's call: whether the code says that the request was wrong, and not the
/// service. It is that part of [`Rules`].
pub fn is_callers_fault(status: &Status) -> bool {
    blames_caller(status.code())
}

/// For `ignore` on a server's method: whether one client can cause the status. It is that part of
/// [`ServerRules`].
pub fn is_callers_fault_on_server(status: &Status) -> bool {
    blames_caller_on_server(&Finding::of(status))
}

fn blames_caller_on_server(found: &Finding) -> bool {
    match found.code {
        Code::ResourceExhausted => true,
        Code::Cancelled => !found.has_source,
        Code::Internal => found.is_undecodable,
        code => blames_caller(code),
    }
}

fn blames_caller(code: Code) -> bool {
    matches!(
        code,
        Code::InvalidArgument
            | Code::NotFound
            | Code::AlreadyExists
            | Code::PermissionDenied
            | Code::FailedPrecondition
            | Code::Aborted
            | Code::OutOfRange
            | Code::Unimplemented
            | Code::Unauthenticated
    )
}

fn handling_of(error: &(dyn Error + 'static)) -> Handling {
    Finding::search(error).map_or_else(|| unanswered::handling(error), |found| found.handling)
}

/// A method has failed whatever kept it from its work, even a refusal further in.
fn on_server(handling: Handling) -> Handling {
    Handling { is_counted: true, ..handling }
}

/// A gRPC answer is a 200 of its own content type, whatever its code will be.
pub(crate) fn is_grpc<B>(response: &Response<B>) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    response.status() == StatusCode::OK
        && content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// `None` if the code is still to come, or if the answer is not gRPC, as a proxy's is not.
pub(crate) fn code_in<B>(response: &Response<B>) -> Option<Code> {
    response.headers().get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}

/// The code and the message, if there is a code.
pub(crate) fn status_text(headers: &HeaderMap) -> Option<String> {
    let wanted =
        headers.iter().filter(|(name, _)| *name == "grpc-status" || *name == "grpc-message");
    let wanted = wanted.map(|(name, value)| (name.clone(), value.clone())).collect();
    let status = Status::from_header_map(&wanted)?;
    let separator = if status.message().is_empty() { "" } else { ": " };
    Some(format!("gRPC status {:?}{separator}{}", status.code(), status.message()))
}

fn source_in<B>(response: &Response<B>) -> Option<&(dyn Error + 'static)> {
    response.extensions().get::<Status>()?.source()
}
