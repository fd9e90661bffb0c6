//! The status at the end of a gRPC response.

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Response};
use tonic::Status;
use tonic::body::Body;

use super::response::Trailers;
use crate::integrations::grpc::{code_in, is_grpc, status_text};
use crate::integrations::tower::contract::BoxError;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::rules::Handling;

pub struct StatusTrailers<J, E> {
    /// `None` if no status is to come.
    rules: Option<Arc<J>>,
    error: PhantomData<fn(E)>,
}

impl<J, E> StatusTrailers<J, E> {
    pub fn of(response: &Response<Body>, rules: &Arc<J>) -> Self {
        // gRPC-Web has its status inside the body.
        let is_web = (response.headers().get(CONTENT_TYPE))
            .is_some_and(|value| value.as_bytes().starts_with(b"application/grpc-web"));
        let is_to_come = is_grpc(response) && !is_web && code_in(response).is_none();
        Self { rules: is_to_come.then(|| Arc::clone(rules)), error: PhantomData }
    }
}

impl<J: Classifier<Response<Body>, E>, E> Trailers for StatusTrailers<J, E> {
    fn are_awaited(&self) -> bool {
        self.rules.is_some()
    }

    /// They are lent to a response with no body, which is gRPC's other way to send a status. So one
    /// rule classifies a code wherever it comes.
    fn failure(&self, trailers: &mut HeaderMap) -> Option<Handling> {
        let rules = self.rules.as_ref()?;
        let mut response = Response::new(Body::empty());
        mem::swap(response.headers_mut(), trailers);
        let is_failure = rules.fail_if(&response);
        let cause = Cause::BadValue(response);
        let failure = is_failure.then(|| rules.handling(&cause));
        if let Cause::BadValue(mut response) = cause {
            mem::swap(response.headers_mut(), trailers);
        }
        failure
    }

    /// Some servers reset the stream at its deadline.
    fn breakage(&self) -> Handling {
        Handling { may_be_deadline: true, ..Handling::new() }
    }

    fn describe(&self, trailers: &HeaderMap) -> Option<String> {
        status_text(trailers)
    }

    fn cut_short(&self, timed_out: Unavailable) -> Result<HeaderMap, BoxError> {
        let (status, mut trailers) = (Status::from(timed_out), HeaderMap::new());
        if !self.are_awaited() {
            return Err(status.into());
        }
        status.add_header(&mut trailers)?;
        Ok(trailers)
    }
}
