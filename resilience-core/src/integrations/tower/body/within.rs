//! The responses whose body a layer of no particular style can follow.

use std::pin::Pin;

use http_body::Body;

use super::response::{NoTrailers, ResponseBody};
use crate::integrations::tower::leased::LayerCall;

pub trait HasBody {
    type Guarded;

    fn guard(self, call: Option<LayerCall>) -> Self::Guarded;
}

impl<B: Body> HasBody for http::Response<B> {
    // Readers expect a body to be `Unpin`, which its timer is not.
    type Guarded = http::Response<Pin<Box<ResponseBody<B>>>>;

    fn guard(self, call: Option<LayerCall>) -> Self::Guarded {
        self.map(|body| Box::pin(ResponseBody::new(body, call, NoTrailers)))
    }
}

#[cfg(feature = "reqwest")]
impl HasBody for reqwest::Response {
    type Guarded = Self;

    fn guard(self, call: Option<LayerCall>) -> Self {
        use reqwest::{Body, ResponseBuilderExt};

        // The conversions lose the URL, unless it travels as an extension that only a builder can add.
        let mut with_url = http::Response::builder().url(self.url().clone());
        let mut response = http::Response::<Body>::from(self);
        response
            .extensions_mut()
            .extend(with_url.extensions_mut().map(std::mem::take).unwrap_or_default());
        response.map(|body| ResponseBody::boxed(body, call, NoTrailers, Body::wrap)).into()
    }
}
