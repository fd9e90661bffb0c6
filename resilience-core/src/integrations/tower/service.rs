//! The layer, and the service that it makes.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, mem};

use tower_layer::Layer;
use tower_service::Service;

use super::balance::Candidate;
use super::contract::{Answers, Delivers, Takes};
use super::exchange::Exchange;
use super::future::ResponseFuture;
use super::key::KeyOf;
use super::leased::Leased;
use super::rules::LayerRules;
use super::shared::Shared;
use super::style::Boxed;
use crate::call::Inbound;
use crate::outcome::classifier::{Classifier, Unset};

/// Puts services behind named instances. Its clones, and all services that it makes, share them.
pub struct ResilienceLayer<Style = Boxed, K = Unset, I = Unset, F = Unset, R = Unset> {
    shared: Arc<Shared<Style, K, I, F, R>>,
}

/// A service behind a [`ResilienceLayer`].
pub struct Resilient<S, Style = Boxed, K = Unset, I = Unset, F = Unset, R = Unset> {
    inner: S,
    layer: ResilienceLayer<Style, K, I, F, R>,
    /// With backpressure and a breaker.
    candidate: Option<Candidate>,
}

impl<Style, K, I, F, R> ResilienceLayer<Style, K, I, F, R> {
    pub(super) fn of(shared: Shared<Style, K, I, F, R>) -> Self {
        Self { shared: Arc::new(shared) }
    }
}

impl<S, Style, K, I, F, R> Layer<S> for ResilienceLayer<Style, K, I, F, R> {
    type Service = Resilient<S, Style, K, I, F, R>;

    fn layer(&self, inner: S) -> Self::Service {
        let Shared { instances, backpressure, .. } = &*self.shared;
        let breaker = instances.circuit_breaker.as_ref().filter(|_| *backpressure);
        Resilient {
            inner,
            layer: self.clone(),
            candidate: breaker.cloned().map(Candidate::new::<S>),
        }
    }
}

impl<S, Request, Inner, Classified, Style, K, I, F, R> Service<Request>
    for Resilient<S, Style, K, I, F, R>
where
    S: Service<Inner> + Clone,
    Style: Takes<Request, Inner = Inner>
        + Answers<S::Response, S::Error, Classified = Classified>
        + Delivers<Classified, S::Error, LayerRules<Style, I, F, R>>,
    K: KeyOf<Request>,
    LayerRules<Style, I, F, R>: Classifier<Classified, S::Error>,
{
    type Response = Style::Response;
    type Error = Style::Error;
    type Future = ResponseFuture<S, Inner, Style, K, I, F, R>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        let poll = match &mut self.candidate {
            Some(candidate) => {
                candidate.poll_ready(context, |context| self.inner.poll_ready(context))
            }
            None if self.layer.shared.backpressure => self.inner.poll_ready(context),
            None => Poll::Ready(Ok(())),
        };
        poll.map_err(Style::pass_on)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        if let Some(candidate) = &mut self.candidate {
            candidate.note_call();
        }
        let shared = Arc::clone(&self.layer.shared);
        let instances = Arc::clone(&shared.instances);
        let leases = shared.key.with_key(&request, |key| instances.lease(key));
        let is_timed = instances.circuit_breaker.is_some() || instances.timeout.is_some();
        let patience = Style::patience(&request);
        let (request, upload) = Style::take(request, is_timed);
        let inbound = Style::IS_SERVER.then_some(Inbound(upload));
        let gates = Leased { instances, leases, inbound, extent: Style::EXTENT };
        // What `poll_ready` reserved goes with this request, and is freed if it is refused.
        let fresh = self.inner.clone();
        let unsent = (mem::replace(&mut self.inner, fresh), request);
        let exchange = Exchange::new(gates, unsent, Style::STAMP);
        ResponseFuture::new(shared, exchange, patience, Style::IS_SERVER)
    }
}

impl<Style, K, I, F, R> Clone for ResilienceLayer<Style, K, I, F, R> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<S: Clone, Style, K, I, F, R> Clone for Resilient<S, Style, K, I, F, R> {
    fn clone(&self) -> Self {
        let Self { inner, layer, candidate } = self;
        Self { inner: inner.clone(), layer: layer.clone(), candidate: candidate.clone() }
    }
}

impl<Style, K, I, F, R> fmt::Debug for ResilienceLayer<Style, K, I, F, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResilienceLayer").field(&self.shared.instances).finish()
    }
}

impl<S: fmt::Debug, Style, K, I, F, R> fmt::Debug for Resilient<S, Style, K, I, F, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inner, layer, .. } = self;
        f.debug_struct("Resilient").field("inner", inner).field("layer", layer).finish()
    }
}
