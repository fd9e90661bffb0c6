//! The styles for the two ends of a gRPC call, which differ in whom a code blames.

use std::any::Any;

use http::Response;
use tonic::{Code, Status};

use super::style::{Answers, BoxError};
use crate::error::Unavailable;
use crate::integrations::failing_status::is_failing;
use crate::integrations::grpc::{
    blames_caller, blames_caller_on_server, is_callers_fault_on_server,
};
use crate::rules::Rules;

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

impl<B, E> Rules<Response<B>, E> for TonicClient {
    fn fail_if(&self, response: &Response<B>) -> bool {
        match code(response) {
            Some(code) => code != Code::Ok && !blames_caller(code),
            None => is_failing(response.status()),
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

impl<B, E: 'static> Rules<Response<B>, E> for TonicServer {
    fn fail_if(&self, response: &Response<B>) -> bool {
        match code(response) {
            Some(code) => code != Code::Ok && !blames_caller_on_server(code),
            None => response.status().is_server_error(),
        }
    }

    // Middleware further in, such as a layer with each tenant's rate limit, refuses with an error.
    fn ignore(&self, error: &E) -> bool {
        let error: &dyn Any = error;
        let boxed = || error.downcast_ref::<BoxError>()?.downcast_ref();
        error.downcast_ref().or_else(boxed).is_some_and(is_callers_fault_on_server)
    }
}

/// `None` if the code is still to come, or if the answer is not gRPC, as a proxy's is not.
fn code<B>(response: &Response<B>) -> Option<Code> {
    response.headers().get("grpc-status").map(|code| Code::from_bytes(code.as_bytes()))
}
