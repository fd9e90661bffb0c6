//! What a layer asks of its style, in the order of a call.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use super::leased::{Extent, LayerCall};
use crate::call::upload::Upload;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text;
use crate::outcome::rules::Handling;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// How long a request says that its caller will wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "tonic"), allow(dead_code, reason = "only gRPC has a way to say it"))]
pub enum Patience {
    Unstated,
    Stated(Duration),
    Malformed,
}

/// Writes on a request how long its caller will wait.
pub(super) type Stamp<Request> = fn(&mut Request, Duration);

/// The type of a builder's style once another is chosen, which keeps `stream()` in either order.
pub trait Restyle {
    type With<New>;

    fn with<New>(style: New) -> Self::With<New>;
}

/// Implements [`Restyle`] for a style that is simply replaced.
macro_rules! replaceable {
    ($Style:ident $(<$F:ident>)?) => {
        impl$(<$F>)? $crate::integrations::tower::contract::Restyle for $Style$(<$F>)? {
            type With<New> = New;

            fn with<New>(style: New) -> New {
                style
            }
        }
    };
}
pub(super) use replaceable;

#[diagnostic::on_unimplemented(
    message = "this layer cannot take a `{Request}`",
    note = "`for_axum` and `for_tonic_server` take an `http::Request` whose body yields `Bytes`"
)]
pub trait Takes<Request> {
    /// Whether the requests come from remote clients.
    const IS_SERVER: bool = false;

    /// For a style that passes deadlines on.
    const STAMP: Option<Stamp<Self::Inner>> = None;

    /// The inner service's request.
    type Inner;

    fn patience(_: &Request) -> Patience {
        Patience::Unstated
    }

    /// With `is_timed`, a server's style also gives the waits for the request's body.
    fn take(request: Request, is_timed: bool) -> (Self::Inner, Option<Arc<Upload>>);
}

#[diagnostic::on_unimplemented(
    message = "this layer cannot answer a refusal for a service that gives `Result<{Response}, {E}>`",
    note = "choose `for_axum`, `for_tonic_client`, `for_tonic_server` or `refuse_with` to suit the service; with none of them, its error must convert into a boxed one"
)]
pub trait Answers<Response, E> {
    /// The response as the rules see it.
    type Classified;
    /// The protected service's error.
    type Error;

    fn receive(response: Response) -> Self::Classified;

    fn pass_on(error: E) -> Self::Error;

    fn write_error(error: &Self::Error, text: &mut dyn Write) -> fmt::Result {
        failure_text::by_type(error, text)
    }

    /// For a style whose rules can look into an error only once it is passed on.
    fn identify(_: &Self::Error) -> Option<Handling> {
        None
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Self::Classified, Self::Error>;

    /// For a request that was given no time, as its [`Patience`] is malformed.
    fn reject(&self, timed_out: Unavailable) -> Result<Self::Classified, Self::Error> {
        self.refuse(timed_out)
    }
}

#[diagnostic::on_unimplemented(
    message = "this layer cannot follow the body of a `{Classified}`",
    note = "`stream()` takes an `http::Response`, or with the feature `reqwest` a `reqwest::Response`"
)]
pub trait Delivers<Classified, E, Rules> {
    const EXTENT: Extent = Extent::Head;

    /// The protected service's response.
    type Response;

    /// Hands the call over to the response's body, if it lasts so long. A deadline leaves none.
    fn deliver(response: Classified, call: Option<LayerCall>, rules: &Arc<Rules>)
    -> Self::Response;
}
