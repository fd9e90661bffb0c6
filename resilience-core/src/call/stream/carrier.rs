//! The types that a stream can come in, and how each takes a guard.

use std::marker::PhantomData;
use std::pin::Pin;

use futures_core::Stream;

use super::flow::StreamCall;
use super::guarded::Guarded;
use super::items::{Reader, SameError};

/// What can go wherever its stream goes.
pub trait Lasting: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Lasting for T {}

/// A call, and how it reads the items.
pub type Guard<P, R, Item> = (P, Reader<R, Item>);

/// The `Way` of a written type, which must stay what it is.
pub enum Same {}
/// The `Way` of an `impl Stream`, which may become another type. `Around` keeps the implementations
/// apart.
pub struct Opaque<Around>(PhantomData<Around>);
pub enum Bare {}

/// A stream, or something with one in it.
#[diagnostic::on_unimplemented(
    message = "`stream` cannot keep hold of a `{Self}`",
    label = "expected `impl Stream`, a boxed stream or an axum `Body`, bare or in a response",
    note = "box it, as in `Box::pin(stream)` for a `Pin<Box<dyn Stream<Item = …> + Send>>`",
    note = "for axum's `Sse` return its `into_response()`, and for reqwest's response its `bytes_stream()`; responses need the feature `axum` or `tonic`"
)]
pub trait Carrier<Way> {
    /// What the stream yields.
    type Item;
    /// This, with a guard in it.
    type Guarded<P: StreamCall + Lasting, R: Lasting>;

    /// Puts the guard around the stream.
    fn guard<P: StreamCall + Lasting, R: Lasting>(
        self,
        guard: Guard<P, R, Self::Item>,
    ) -> Self::Guarded<P, R>;
}

#[diagnostic::do_not_recommend]
impl<S: Stream> Carrier<Opaque<Bare>> for S {
    type Item = S::Item;
    type Guarded<P: StreamCall + Lasting, R: Lasting> = Guarded<S, P, R, S::Item>;

    fn guard<P: StreamCall + Lasting, R: Lasting>(
        self,
        (call, reader): Guard<P, R, S::Item>,
    ) -> Self::Guarded<P, R> {
        Guarded::new(self, call, reader)
    }
}

macro_rules! boxes {
    ($([$($Bound:ident)*])+) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, Item: 'a> Carrier<Same> for Pin<Box<dyn Stream<Item = Item> $(+ $Bound)* + 'a>> {
            type Item = Item;
            type Guarded<P: StreamCall + Lasting, R: Lasting> = Self;

            fn guard<P: StreamCall + Lasting, R: Lasting>(self, (call, reader): Guard<P, R, Item>) -> Self {
                Box::pin(Guarded::new(self, call, reader))
            }
        }
    )+};
}

boxes!([] [Send] [Send Sync]);

/// How a result's stream takes its guard. It comes with what `pick`s the reader of the items.
pub struct Handover<C, P: StreamCall, R, Item, Guarded>(fn(C, Guard<P, R, Item>) -> Guarded);

/// The one place that asks for a `Carrier`, so that a misfit is reported once.
#[allow(clippy::type_complexity, reason = "only generated code sees it")]
pub fn handover<Way, Item, C: Carrier<Way, Item = Item>, E, P: StreamCall + Lasting, R: Lasting>(
    _: PhantomData<(Way, Item)>,
    _: &Result<C, E>,
    _: &P,
    _: &R,
) -> (Handover<C, P, R, Item, C::Guarded<P, R>>, SameError<R, Item, E>) {
    (Handover(C::guard), SameError::new())
}

impl<C, P: StreamCall, R, Item, Guarded> Handover<C, P, R, Item, Guarded> {
    /// Puts the guard in the result's stream.
    pub fn complete<E>(self, result: Result<C, E>, guard: Guard<P, R, Item>) -> Result<Guarded, E> {
        Ok(self.0(result?, guard))
    }
}
