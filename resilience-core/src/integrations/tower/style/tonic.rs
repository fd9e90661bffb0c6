//! The styles for the two ends of a gRPC call.

use std::any::Any;
use std::error::Error;
use std::fmt::{self, Write};
use std::sync::Arc;

use http::{Request, Response};
use http_body::Body as HttpBody;
use tonic::Status;
use tonic::body::Body;

use super::streamed::Streamed;
use crate::call::upload::Upload;
use crate::integrations::grpc::{Rules, ServerRules, timeout};
use crate::integrations::tower::body::{RequestBody, ResponseBody, StatusTrailers};
use crate::integrations::tower::contract::{
    Answers, BoxError, Delivers, Patience, Stamp, Takes, replaceable,
};
use crate::integrations::tower::leased::{Extent, LayerCall};
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::with_sources;
use crate::outcome::rules::{Handling, Rules as _, ValueRules};

type Bytes = <Body as HttpBody>::Data;

/// The style that [`for_tonic_client`](crate::tower::LayerBuilder::for_tonic_client) chooses.
#[derive(Clone, Copy, Debug)]
pub struct TonicClient;

impl<B> Takes<Request<B>> for TonicClient {
    const STAMP: Option<Stamp<Request<B>>> =
        Some(|request, time| timeout::write(request.headers_mut(), time));

    type Inner = Request<B>;

    fn patience(request: &Request<B>) -> Patience {
        patience_of(request)
    }

    fn take(request: Request<B>, _: bool) -> (Request<B>, Option<Arc<Upload>>) {
        (request, None)
    }
}

impl TonicClient {
    fn answer(status: Status) -> Result<Response<Body>, BoxError> {
        Err(status.into())
    }
}

/// The style that [`for_tonic_server`](crate::tower::LayerBuilder::for_tonic_server) chooses.
#[derive(Clone, Copy, Debug)]
pub struct TonicServer;

impl<B> Takes<Request<B>> for TonicServer
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    const IS_SERVER: bool = true;

    type Inner = Request<Body>;

    fn patience(request: &Request<B>) -> Patience {
        patience_of(request)
    }

    fn take(request: Request<B>, is_timed: bool) -> (Request<Body>, Option<Arc<Upload>>) {
        if !is_timed || request.body().is_end_stream() {
            return (request.map(Body::new), None);
        }
        let upload = Arc::default();
        let watch = |body| Body::new(RequestBody::new(body, Arc::clone(&upload), |error| error));
        (request.map(watch), Some(upload))
    }
}

impl TonicServer {
    /// An error would skip the layers further out, such as the one for CORS.
    #[allow(clippy::unnecessary_wraps, reason = "the client's twin gives an error")]
    fn answer(status: Status) -> Result<Response<Body>, BoxError> {
        Ok(status.into_http())
    }
}

macro_rules! ends {
    ($($Style:ident: $rules:ident),+) => {$(
        replaceable!($Style);

        impl<B, E: Into<BoxError>> Answers<Response<B>, E> for $Style
        where
            B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        {
            type Classified = Response<Body>;
            type Error = BoxError;

            fn receive(response: Response<B>) -> Response<Body> {
                response.map(Body::new)
            }

            fn pass_on(error: E) -> BoxError {
                error.into()
            }

            fn write_error(error: &BoxError, text: &mut dyn Write) -> fmt::Result {
                with_sources(error, error.source(), text)
            }

            fn identify(error: &BoxError) -> Option<Handling> {
                Some($rules.on_error(error))
            }

            fn refuse(&self, unavailable: Unavailable) -> Result<Response<Body>, BoxError> {
                let mut response = Self::answer(unavailable.clone().into())?;
                response.extensions_mut().insert(unavailable);
                Ok(response)
            }

            fn reject(&self, _: Unavailable) -> Result<Response<Body>, BoxError> {
                Self::answer(timeout::malformed())
            }
        }

        impl<E: 'static> Classifier<Response<Body>, E> for $Style {
            fn ignore(&self, error: &E) -> bool {
                as_status(error).is_some_and(|status| $rules.ignore(status))
            }

            fn fail_if(&self, response: &Response<Body>) -> bool {
                $rules.fail_if(response)
            }

            fn describe(&self, value: &Response<Body>) -> Option<String> {
                $rules.describe(value)
            }

            fn handling(&self, cause: &Cause<Response<Body>, E>) -> Handling {
                match cause {
                    Cause::BadValue(response) => $rules.on_bad_value(response),
                    Cause::Error(_) => Handling::UNIDENTIFIED,
                    Cause::Unavailable(_) => Handling::new(),
                }
            }
        }

        ends!(@deliver $Style, Trailers);
        ends!(@deliver Streamed<$Style>, Body);
    )+};
    (@deliver $Style:ty, $extent:ident) => {
        impl<E: 'static, J> Delivers<Response<Body>, E, J> for $Style
        where
            J: Classifier<Response<Body>, E> + Send + Sync + 'static,
        {
            const EXTENT: Extent = Extent::$extent;

            type Response = Response<Body>;

            fn deliver(response: Response<Body>, call: Option<LayerCall>, rules: &Arc<J>) -> Self::Response {
                let trailers = StatusTrailers::<J, E>::of(&response, rules);
                response.map(|body| ResponseBody::boxed(body, call, trailers, Body::new))
            }
        }
    };
}

ends!(TonicClient: Rules, TonicServer: ServerRules);

fn patience_of<B>(request: &Request<B>) -> Patience {
    match timeout::read(request.headers()) {
        Ok(time) => time.map_or(Patience::Unstated, Patience::Stated),
        Err(()) => Patience::Malformed,
    }
}

/// Middleware further in may refuse with an error. A service's error need not be an [`Error`].
fn as_status(error: &dyn Any) -> Option<&Status> {
    let boxed = || error.downcast_ref::<Box<dyn Error + Send + Sync>>()?.downcast_ref();
    error.downcast_ref().or_else(boxed)
}
