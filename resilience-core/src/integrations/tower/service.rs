//! The layer, and the service that it makes.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, mem};

use tower_layer::Layer;
use tower_service::Service;

use super::contract::{Answers, Delivers, Takes};
use super::exchange::Exchange;
use super::future::ResponseFuture;
use super::key::KeyOf;
use super::leased::{Extent, LayerCall, LayerPolicies};
use super::rank::{PriorityOf, TenantOf, Unranked};
use super::rules::LayerRules;
use super::shared::Shared;
use super::style::Boxed;
use crate::call::policies::Inbound;
use crate::outcome::classifier::{Classifier, Unset};

/// Puts services behind named instances. Its clones, and all services that it makes, share them.
pub struct ResilienceLayer<Style = Boxed, K = Unset, I = Unset, F = Unset, R = Unset, Q = Unranked>
{
    shared: Arc<Shared<Style, K, I, F, R, Q>>,
}

/// A service behind a [`ResilienceLayer`].
pub struct Resilient<S, Style = Boxed, K = Unset, I = Unset, F = Unset, R = Unset, Q = Unranked> {
    inner: S,
    layer: ResilienceLayer<Style, K, I, F, R, Q>,
    /// Set when it has said "ready" because the breaker refuses. tower requires that a ready service
    /// stays ready until it is called, even if the breaker has room again by then.
    skips_inner: bool,
}

impl<Style, K, I, F, R, Q> ResilienceLayer<Style, K, I, F, R, Q> {
    pub(super) fn of(shared: Shared<Style, K, I, F, R, Q>) -> Self {
        Self { shared: Arc::new(shared) }
    }
}

impl<S, Style, K, I, F, R, Q> Layer<S> for ResilienceLayer<Style, K, I, F, R, Q> {
    type Service = Resilient<S, Style, K, I, F, R, Q>;

    fn layer(&self, inner: S) -> Self::Service {
        Resilient { inner, layer: self.clone(), skips_inner: false }
    }
}

impl<S, Request, Inner, Classified, Style, K, I, F, R, P, T> Service<Request>
    for Resilient<S, Style, K, I, F, R, (P, T)>
where
    S: Service<Inner> + Clone,
    Style: Takes<Request, Inner = Inner>
        + Answers<S::Response, S::Error, Classified = Classified>
        + Delivers<Classified, S::Error, LayerRules<Style, I, F, R>>,
    K: KeyOf<Request>,
    P: PriorityOf<Request>,
    T: TenantOf<Request>,
    LayerRules<Style, I, F, R>: Classifier<Classified, S::Error>,
{
    type Response = Style::Response;
    type Error = Style::Error;
    type Future = ResponseFuture<S, Inner, Style, K, I, F, R, (P, T)>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        let Shared { instances, backpressure, .. } = &*self.layer.shared;
        if !backpressure {
            return Poll::Ready(Ok(()));
        }
        let breaker = instances.circuit_breaker.as_ref();
        self.skips_inner |= breaker.is_some_and(|breaker| !breaker.core().has_room());
        if self.skips_inner {
            return Poll::Ready(Ok(()));
        }
        self.inner.poll_ready(context).map_err(Style::pass_on)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        self.skips_inner = false;
        let shared = Arc::clone(&self.layer.shared);
        let instances = &shared.instances;
        let (priority, tenant) =
            (shared.rank.0.priority_of(&request), shared.rank.1.tenant_of(&request));
        let gates = shared.key.with_key(&request, |key| instances.gates(Some(key), tenant));
        let gates = gates.unwrap_or_else(|| instances.gates(None, tenant));
        let is_timed = instances.circuit_breaker.is_some() || instances.timeout.is_some();
        let patience = Style::patience(&request);
        let (request, upload) = Style::take(request, is_timed);
        let inbound = Style::IS_SERVER.then_some(Inbound(upload));
        let timeout = instances.timeout.as_ref().map(crate::Timeout::shared);
        // Only a breaker has a use for trailers.
        let is_useless = Style::EXTENT == Extent::Trailers && instances.circuit_breaker.is_none();
        let extent = if is_useless { Extent::Head } else { Style::EXTENT };
        let call = LayerCall::new(LayerPolicies { timeout, inbound, extent }, gates);
        // What `poll_ready` reserved goes with this request, and is freed if it is refused.
        let fresh = self.inner.clone();
        let unsent = (mem::replace(&mut self.inner, fresh), request);
        let exchange = Exchange::new(call, unsent, Style::STAMP);
        ResponseFuture::new(shared, exchange, priority, patience, Style::IS_SERVER)
    }
}

impl<Style, K, I, F, R, Q> Clone for ResilienceLayer<Style, K, I, F, R, Q> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<S: Clone, Style, K, I, F, R, Q> Clone for Resilient<S, Style, K, I, F, R, Q> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), layer: self.layer.clone(), skips_inner: false }
    }
}

impl<Style, K, I, F, R, Q> fmt::Debug for ResilienceLayer<Style, K, I, F, R, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResilienceLayer").field(&self.shared.instances).finish()
    }
}

impl<S: fmt::Debug, Style, K, I, F, R, Q> fmt::Debug for Resilient<S, Style, K, I, F, R, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inner, layer, .. } = self;
        f.debug_struct("Resilient").field("inner", inner).field("layer", layer).finish()
    }
}
