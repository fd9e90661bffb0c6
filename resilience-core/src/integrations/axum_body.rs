//! An axum `Body` as the stream of a function with `stream`.

use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes};
use axum::http::Response;
use http_body::{Frame, SizeHint};

use crate::call::stream::carrier::{Carrier, Guard, Lasting, Same};
use crate::call::stream::flow::StreamCall;
use crate::call::stream::guarded::Guarded;
use crate::outcome::error::Unavailable;

type Item = Result<Frame<Bytes>, axum::Error>;

/// The error with which a timeout ends a body.
impl From<Unavailable> for axum::Error {
    fn from(unavailable: Unavailable) -> Self {
        Self::new(unavailable)
    }
}

#[diagnostic::do_not_recommend]
impl Carrier<Same> for Body {
    type Item = Item;
    type Guarded<P: StreamCall + Lasting, R: Lasting> = Self;

    fn guard<P: StreamCall + Lasting, R: Lasting>(
        self,
        (mut call, reader): Guard<P, R, Item>,
    ) -> Self {
        // Nobody polls an empty body, so a probe would wait in vain for its outcome.
        if http_body::Body::is_end_stream(&self) {
            if let Some(flow) = call.flow() {
                flow.end();
            }
            return self;
        }
        Self::new(Guarded::new(self, call, reader))
    }
}

#[diagnostic::do_not_recommend]
impl<C: Carrier<Same>> Carrier<Same> for Response<C> {
    type Item = C::Item;
    type Guarded<P: StreamCall + Lasting, R: Lasting> = Response<C::Guarded<P, R>>;

    fn guard<P: StreamCall + Lasting, R: Lasting>(
        self,
        guard: Guard<P, R, C::Item>,
    ) -> Self::Guarded<P, R> {
        self.map(|body| body.guard(guard))
    }
}

impl<P: StreamCall, R> http_body::Body for Guarded<Body, P, R, Item> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        self.poll_with(context, Body::poll_frame)
    }

    fn is_end_stream(&self) -> bool {
        self.inner().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.inner().map_or_else(|| SizeHint::with_exact(0), Body::size_hint)
    }
}
