//! Any style, for a call that lasts as long as its response's body.

use std::fmt::{self, Write};
use std::sync::Arc;

use super::plain::{Boxed, RefuseWith};
use crate::call::upload::Upload;
use crate::integrations::tower::body::HasBody;
use crate::integrations::tower::contract::{Answers, Delivers, Patience, Restyle, Stamp, Takes};
use crate::integrations::tower::leased::{Extent, LayerCall};
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::rules::Handling;

/// The style of a layer that is built with [`stream`](crate::tower::LayerBuilder::stream).
#[derive(Clone, Copy, Debug)]
pub struct Streamed<Style = Boxed>(pub(in crate::integrations::tower) Style);

impl<Style> Restyle for Streamed<Style> {
    type With<New> = Streamed<New>;

    fn with<New>(style: New) -> Streamed<New> {
        Streamed(style)
    }
}

impl<Request, Style: Takes<Request>> Takes<Request> for Streamed<Style> {
    const IS_SERVER: bool = Style::IS_SERVER;
    const STAMP: Option<Stamp<Self::Inner>> = Style::STAMP;

    type Inner = Style::Inner;

    fn patience(request: &Request) -> Patience {
        Style::patience(request)
    }

    fn take(request: Request, is_timed: bool) -> (Self::Inner, Option<Arc<Upload>>) {
        Style::take(request, is_timed)
    }
}

impl<Response, E, Style: Answers<Response, E>> Answers<Response, E> for Streamed<Style> {
    type Classified = Style::Classified;
    type Error = Style::Error;

    fn receive(response: Response) -> Self::Classified {
        Style::receive(response)
    }

    fn pass_on(error: E) -> Self::Error {
        Style::pass_on(error)
    }

    fn write_error(error: &Self::Error, text: &mut dyn Write) -> fmt::Result {
        Style::write_error(error, text)
    }

    fn refuse(&self, unavailable: Unavailable) -> Result<Self::Classified, Self::Error> {
        self.0.refuse(unavailable)
    }

    fn reject(&self, timed_out: Unavailable) -> Result<Self::Classified, Self::Error> {
        self.0.reject(timed_out)
    }
}

impl<T, E, Style: Classifier<T, E>> Classifier<T, E> for Streamed<Style> {
    fn ignore(&self, error: &E) -> bool {
        self.0.ignore(error)
    }

    fn fail_if(&self, response: &T) -> bool {
        self.0.fail_if(response)
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.0.describe(value)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        self.0.handling(cause)
    }
}

macro_rules! streamed {
    ($($Style:ident $(<$F:ident>)?),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: HasBody, E, Rules, $($F)?> Delivers<T, E, Rules> for Streamed<$Style$(<$F>)?> {
            const EXTENT: Extent = Extent::Body;

            type Response = T::Guarded;

            fn deliver(response: T, call: Option<LayerCall>, _: &Arc<Rules>) -> T::Guarded {
                response.guard(call)
            }
        }
    )+};
}

streamed!(Boxed, RefuseWith<F>);
