//! The layer, and the service that it makes.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, mem};

use tower_layer::Layer;
use tower_service::Service;

use super::future::ResponseFuture;
use super::instances::Leased;
use super::key::KeyOf;
use super::shared::Shared;
use super::style::{Answers, Boxed};
use crate::judge::{Part, Unset};
use crate::pipeline::Inbound;

/// Puts services behind named instances. Its clones, and all services that it makes, share them.
pub struct ResilienceLayer<Style = Boxed, K = Unset, I = Unset, F = Unset> {
    shared: Arc<Shared<Style, K, I, F>>,
}

/// A service behind a [`ResilienceLayer`].
pub struct Resilient<S, Style = Boxed, K = Unset, I = Unset, F = Unset> {
    inner: S,
    layer: ResilienceLayer<Style, K, I, F>,
}

impl<Style, K, I, F> ResilienceLayer<Style, K, I, F> {
    pub(super) fn of(shared: Shared<Style, K, I, F>) -> Self {
        Self { shared: Arc::new(shared) }
    }
}

impl<S, Style, K, I, F> Layer<S> for ResilienceLayer<Style, K, I, F> {
    type Service = Resilient<S, Style, K, I, F>;

    fn layer(&self, inner: S) -> Self::Service {
        Resilient { inner, layer: self.clone() }
    }
}

impl<S, Request, Style, K, I, F> Service<Request> for Resilient<S, Style, K, I, F>
where
    S: Service<Request> + Clone,
    Style: Answers<S::Response, S::Error>,
    K: KeyOf<Request>,
    I: Part<S::Error, bool>,
    F: Part<S::Response, bool>,
{
    type Response = S::Response;
    type Error = Style::Error;
    type Future = ResponseFuture<S, Request, Style, K, I, F>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        let shared = &self.layer.shared;
        if shared.backpressure && !shared.instances.breaker_is_open() {
            return self.inner.poll_ready(context).map_err(Style::pass_on);
        }
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let shared = Arc::clone(&self.layer.shared);
        let leases = shared.key.with_key(&request, |key| shared.instances.lease(key));
        let gates = Leased {
            instances: Arc::clone(&shared.instances),
            leases,
            inbound: Style::IS_SERVER.then_some(Inbound),
        };
        // What `poll_ready` reserved goes with this request, and is freed if it is refused.
        let fresh = self.inner.clone();
        ResponseFuture::new(shared, gates, (mem::replace(&mut self.inner, fresh), request))
    }
}

impl<Style, K, I, F> Clone for ResilienceLayer<Style, K, I, F> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<S: Clone, Style, K, I, F> Clone for Resilient<S, Style, K, I, F> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<Style, K, I, F> fmt::Debug for ResilienceLayer<Style, K, I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResilienceLayer").field(&self.shared.instances).finish()
    }
}

impl<S: fmt::Debug, Style, K, I, F> fmt::Debug for Resilient<S, Style, K, I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resilient").field("inner", &self.inner).field("layer", &self.layer).finish()
    }
}
