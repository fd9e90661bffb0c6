//! The style for an axum server.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use http::Request;

use super::streamed::Streamed;
use crate::call::upload::Upload;
use crate::integrations::http::ServerRules;
use crate::integrations::tower::body::{NoTrailers, RequestBody, ResponseBody};
use crate::integrations::tower::contract::{Answers, BoxError, Delivers, Takes, replaceable};
use crate::integrations::tower::leased::{Extent, LayerCall};
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::rules::{Handling, Rules as _, ValueRules};

/// The style that [`for_axum`](crate::tower::LayerBuilder::for_axum) chooses.
#[derive(Clone, Copy, Debug)]
pub struct Axum;

replaceable!(Axum);

impl<B> Takes<Request<B>> for Axum
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    const IS_SERVER: bool = true;

    type Inner = Request<Body>;

    fn take(request: Request<B>, is_timed: bool) -> (Request<Body>, Option<Arc<Upload>>) {
        if !is_timed || request.body().is_end_stream() {
            return (request.map(Body::new), None);
        }
        let upload = Arc::default();
        let watch = |body| Body::new(RequestBody::new(body, Arc::clone(&upload), unwrap_error));
        (request.map(watch), Some(upload))
    }
}

/// Each `Body` wraps an error once more, and axum looks only so deep for the one that means 413.
fn unwrap_error(error: BoxError) -> BoxError {
    error.downcast::<axum::Error>().map_or_else(|other| other, |error| error.into_inner())
}

impl<E> Answers<Response, E> for Axum {
    type Classified = Response;
    type Error = E;

    fn receive(response: Response) -> Response {
        response
    }

    fn pass_on(error: E) -> E {
        error
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, E> {
        Ok(unavailable.into_response())
    }
}

impl<E> Classifier<Response, E> for Axum {
    fn fail_if(&self, response: &Response) -> bool {
        ServerRules.fail_if(response)
    }

    fn describe(&self, value: &Response) -> Option<String> {
        ServerRules.describe(value)
    }

    fn handling(&self, cause: &Cause<Response, E>) -> Handling {
        match cause {
            Cause::BadValue(response) => ServerRules.on_bad_value(response),
            Cause::Error(error) => ServerRules.on_error(error),
            Cause::Unavailable(_) => Handling::new(),
        }
    }
}

impl<E, Rules> Delivers<Response, E, Rules> for Axum {
    type Response = Response;

    fn deliver(response: Response, _: Option<LayerCall>, _: &Arc<Rules>) -> Response {
        response
    }
}

impl<E, Rules> Delivers<Response, E, Rules> for Streamed<Axum> {
    const EXTENT: Extent = Extent::Body;

    type Response = Response;

    fn deliver(response: Response, call: Option<LayerCall>, _: &Arc<Rules>) -> Response {
        response.map(|body| ResponseBody::boxed(body, call, NoTrailers, Body::new))
    }
}
