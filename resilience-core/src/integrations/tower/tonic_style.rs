//! The styles for the two ends of a gRPC call, which differ in whom a code blames.

use std::any::Any;

use http::header::CONTENT_TYPE;
use http::{Response, StatusCode};
use tonic::{Code, Status};

use super::style::{Answers, BoxError};
use crate::error::Unavailable;
use crate::integrations::failing_status::is_servers_error;
use crate::integrations::grpc::{
    blames_caller, blames_caller_on_server, is_callers_fault_on_server,
};
use crate::judge::Judge;

/// The style that [`for_tonic_client`](super::LayerBuilder::for_tonic_client) chooses.
#[derive(Clone, Copy, Debug)]
pub struct TonicClient;

impl<B, E: Into<BoxError>> Answers<Response<B>, E> for TonicClient {
    type Error = BoxError;

    fn pass_on(error: E) -> BoxError {
        error.into()
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response<B>, BoxError> {
        Err(Status::from(unavailable).into())
    }
}

impl<B, E> Judge<Response<B>, E> for TonicClient {
    fn fail_if(&self, response: &Response<B>) -> bool {
        match code(response) {
            Some(code) => code != Code::Ok && !blames_caller(code),
            None => !is_grpc(response),
        }
    }
}

/// The style that [`for_tonic_server`](super::LayerBuilder::for_tonic_server) chooses.
#[derive(Clone, Copy, Debug)]
pub struct TonicServer;

impl<B, E: Into<BoxError> + 'static> Answers<Response<B>, E> for TonicServer {
    const IS_SERVER: bool = true;

    type Error = BoxError;

    fn pass_on(error: E) -> BoxError {
        error.into()
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response<B>, BoxError> {
        Err(Status::from(unavailable).into())
    }
}

impl<B, E: 'static> Judge<Response<B>, E> for TonicServer {
    fn fail_if(&self, response: &Response<B>) -> bool {
        match code(response) {
            Some(code) => code != Code::Ok && !blames_caller_on_server(code),
            None => is_servers_error(response.status()),
        }
    }

    // Middleware further in, such as a layer with each tenant's rate limit, refuses with an error.
    fn ignore(&self, error: &E) -> bool {
        let error: &dyn Any = error;
        let boxed = || error.downcast_ref::<BoxError>()?.downcast_ref();
        error.downcast_ref().or_else(boxed).is_some_and(is_callers_fault_on_server)
    }
}

/// A gRPC answer is a 200 of its own content type, whatever its code will be.
fn is_grpc<B>(response: &Response<B>) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    response.status() == StatusCode::OK
        && content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// `None` if the code is still to come, or if the answer is not gRPC, as a proxy's is not.
fn code<B>(response: &Response<B>) -> Option<Code> {
    response.headers().get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}
