//! The styles for any service, which know nothing of its requests and responses.

use std::fmt::{self, Write};
use std::sync::Arc;

use crate::call::upload::Upload;
use crate::integrations::tower::contract::{Answers, BoxError, Delivers, Takes, replaceable};
use crate::integrations::tower::leased::LayerCall;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::with_sources;

/// The default style, as in tower's own middleware: errors are boxed, and a refusal downcasts to
/// [`Unavailable`].
///
/// **Not for tonic.** It compiles there, and goes wrong only at the first refusal: a server resets
/// the stream, which its client sees as an h2 protocol error, and a channel gives `Unknown` with the
/// instance's name in the message. Choose `for_tonic_server` or `for_tonic_client`.
#[derive(Clone, Copy, Debug)]
pub struct Boxed;

impl<Response, E: Into<BoxError>> Answers<Response, E> for Boxed {
    type Classified = Response;
    type Error = BoxError;

    fn receive(response: Response) -> Response {
        response
    }

    fn pass_on(error: E) -> BoxError {
        error.into()
    }

    fn write_error(error: &BoxError, text: &mut dyn Write) -> fmt::Result {
        with_sources(error, error.source(), text)
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, BoxError> {
        Err(unavailable.into())
    }
}

/// The style that [`refuse_with`](crate::tower::LayerBuilder::refuse_with) chooses.
#[derive(Clone, Copy, Debug)]
pub struct RefuseWith<F>(pub(in crate::integrations::tower) F);

impl<Response, E, F> Answers<Response, E> for RefuseWith<F>
where
    F: Fn(Unavailable) -> Result<Response, E>,
{
    type Classified = Response;
    type Error = E;

    fn receive(response: Response) -> Response {
        response
    }

    fn pass_on(error: E) -> E {
        error
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, E> {
        self.0(unavailable)
    }
}

macro_rules! plain {
    ($($Style:ident $(<$F:ident>)?),+) => {$(
        replaceable!($Style $(<$F>)?);

        impl<Response, E, $($F)?> Classifier<Response, E> for $Style$(<$F>)? {}

        impl<Request, $($F)?> Takes<Request> for $Style$(<$F>)? {
            type Inner = Request;

            fn take(request: Request, _: bool) -> (Request, Option<Arc<Upload>>) {
                (request, None)
            }
        }

        impl<Response, E, Rules, $($F)?> Delivers<Response, E, Rules> for $Style$(<$F>)? {
            type Response = Response;

            fn deliver(response: Response, _: Option<LayerCall>, _: &Arc<Rules>) -> Response {
                response
            }
        }
    )+};
}

plain!(Boxed, RefuseWith<F>);
