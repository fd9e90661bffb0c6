//! How a refusal reaches the caller, for each kind of service.

use crate::error::Unavailable;
use crate::judge::Judge;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[diagnostic::on_unimplemented(
    message = "this layer cannot answer a refusal for a service that gives `Result<{Response}, {E}>`",
    note = "choose `for_axum`, `for_tonic_client`, `for_tonic_server` or `refuse_with` to suit the service; with none of them, its error must convert into a boxed one"
)]
pub trait Answers<Response, E>: Judge<Response, E> {
    /// Whether the requests come from remote clients.
    const IS_SERVER: bool = false;

    /// The protected service's error.
    type Error;

    fn pass_on(error: E) -> Self::Error;

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, Self::Error>;
}

/// The default style, as in tower's own middleware: errors are boxed, and a refusal downcasts to
/// [`Unavailable`].
///
/// **Not for tonic.** It compiles there, and goes wrong only at the first refusal: a server resets
/// the stream, which its client sees as an h2 protocol error, and a channel gives `Unknown` with the
/// instance's name in the message. Choose `for_tonic_server` or `for_tonic_client`.
#[derive(Clone, Copy, Debug)]
pub struct Boxed;

impl<Response, E> Judge<Response, E> for Boxed {}

impl<Response, E: Into<BoxError>> Answers<Response, E> for Boxed {
    type Error = BoxError;

    fn pass_on(error: E) -> BoxError {
        error.into()
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, BoxError> {
        Err(unavailable.into())
    }
}

/// The style that [`refuse_with`](super::LayerBuilder::refuse_with) chooses.
#[derive(Clone, Copy, Debug)]
pub struct RefuseWith<F>(pub(super) F);

impl<Response, E, F> Judge<Response, E> for RefuseWith<F> {}

impl<Response, E, F> Answers<Response, E> for RefuseWith<F>
where
    F: Fn(Unavailable) -> Result<Response, E>,
{
    type Error = E;

    fn pass_on(error: E) -> E {
        error
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Response, E> {
        self.0(unavailable)
    }
}

/// The style that [`for_axum`](super::LayerBuilder::for_axum) chooses.
#[cfg(feature = "axum")]
#[derive(Clone, Copy, Debug)]
pub struct Axum;

#[cfg(feature = "axum")]
impl<E> Answers<axum::response::Response, E> for Axum {
    const IS_SERVER: bool = true;

    type Error = E;

    fn pass_on(error: E) -> E {
        error
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<axum::response::Response, E> {
        Ok(axum::response::IntoResponse::into_response(unavailable))
    }
}

#[cfg(feature = "axum")]
impl<E> Judge<axum::response::Response, E> for Axum {
    // Not 408 or 429: those are one client's doing, and must not shut out the others.
    fn fail_if(&self, response: &axum::response::Response) -> bool {
        crate::integrations::failing_status::is_servers_error(response.status())
    }
}
