//! Describing a layer.

use std::fmt;

use super::instances::{Instances, LayerError};
use super::key::BorrowedKey;
use super::service::ResilienceLayer;
use super::shared::Shared;
use super::style::{Boxed, RefuseWith};
use crate::error::Unavailable;
use crate::judge::{Amended, Unset};
use crate::kind::PolicyKind;
use crate::registry::Key;

/// Builds a [`ResilienceLayer`]. The order of its methods does not matter.
#[must_use = "a builder does nothing until `build` is called"]
pub struct LayerBuilder<Style = Boxed, K = Unset, I = Unset, F = Unset> {
    names: Vec<(PolicyKind, String)>,
    has_key: bool,
    backpressure: bool,
    parts: Parts<Style, K, I, F>,
}

/// What each method may give another type.
struct Parts<Style, K, I, F> {
    style: Style,
    key: K,
    ignore: I,
    fail_if: F,
}

impl ResilienceLayer {
    /// Starts a layer, which needs at least one name.
    ///
    /// Its style is [`Boxed`], which compiles on tonic but garbles a refusal there: choose
    /// `for_tonic_client` or `for_tonic_server`.
    pub fn builder() -> LayerBuilder {
        let parts = Parts { style: Boxed, key: Unset, ignore: Unset, fail_if: Unset };
        LayerBuilder { names: Vec::new(), has_key: false, backpressure: false, parts }
    }
}

impl<Style, K, I, F> LayerBuilder<Style, K, I, F> {
    /// Uses the circuit breaker of this name.
    pub fn circuit_breaker(self, name: impl Into<String>) -> Self {
        self.with_name(PolicyKind::CircuitBreaker, name.into())
    }

    /// Uses the rate limit of this name.
    pub fn rate_limit(self, name: impl Into<String>) -> Self {
        self.with_name(PolicyKind::RateLimit, name.into())
    }

    /// Uses the bulkhead of this name.
    pub fn bulkhead(self, name: impl Into<String>) -> Self {
        self.with_name(PolicyKind::Bulkhead, name.into())
    }

    /// Uses the timeout of this name.
    pub fn timeout(self, name: impl Into<String>) -> Self {
        self.with_name(PolicyKind::Timeout, name.into())
    }

    /// Picks out the inner service's errors that are the caller's own problem, and not recorded.
    pub fn ignore<E, Rule: Fn(&E) -> bool>(self, ignore: Rule) -> LayerBuilder<Style, K, Rule, F> {
        self.map(|Parts { style, key, fail_if, .. }| Parts { style, key, ignore, fail_if })
    }

    /// Picks out the responses that are recorded as failures. The caller still gets them.
    pub fn fail_if<Response, Rule: Fn(&Response) -> bool>(
        self,
        fail_if: Rule,
    ) -> LayerBuilder<Style, K, I, Rule> {
        self.map(|Parts { style, key, ignore, .. }| Parts { style, key, ignore, fail_if })
    }

    /// Gives each request's key, for those of the names that have keys.
    pub fn key<Request, Value: Key, Pick: Fn(&Request) -> Value>(
        self,
        key: Pick,
    ) -> LayerBuilder<Style, Pick, I, F> {
        self.with_key(key)
    }

    /// Like [`key`](Self::key), for text that is borrowed from the request.
    pub fn key_str<Request, Pick: Fn(&Request) -> &str>(
        self,
        key: Pick,
    ) -> LayerBuilder<Style, BorrowedKey<Pick>, I, F> {
        self.with_key(BorrowedKey(key))
    }

    /// Answers a refusal with a response or an error of your own, and keeps the inner service's
    /// error type: `refuse_with(|refusal| Err(refusal.into()))`.
    pub fn refuse_with<Response, E, Answer: Fn(Unavailable) -> Result<Response, E>>(
        self,
        answer: Answer,
    ) -> LayerBuilder<RefuseWith<Answer>, K, I, F> {
        self.with_style(RefuseWith(answer))
    }

    /// Suits an axum `Router` (feature `axum`): a refusal is a 503, 429 or 504 response. Without a
    /// [`fail_if`](Self::fail_if), a 5xx response is a failure.
    #[cfg(feature = "axum")]
    pub fn for_axum(self) -> LayerBuilder<super::style::Axum, K, I, F> {
        self.with_style(super::style::Axum)
    }

    /// Suits a tonic `Channel` (feature `tonic`): a refusal is a `Status`.
    ///
    /// Without a [`fail_if`](Self::fail_if), a code that is not
    /// [the caller's fault](crate::grpc::is_callers_fault) is a failure, and so is an answer that
    /// is not gRPC, such as a proxy's page. A code that comes in trailers is not seen.
    #[cfg(feature = "tonic")]
    pub fn for_tonic_client(self) -> LayerBuilder<super::tonic_style::TonicClient, K, I, F> {
        self.with_style(super::tonic_style::TonicClient)
    }

    /// Suits a tonic `Server` (feature `tonic`): a refusal is a `Status`.
    ///
    /// Without a [`fail_if`](Self::fail_if) or an [`ignore`](Self::ignore), a code that
    /// [one client can cause](crate::grpc::is_callers_fault_on_server) is no failure, whether it
    /// comes as a response or as an inner layer's error. A code in trailers is not seen.
    ///
    /// tonic answers a request that it cannot decode with `Internal`, which is a failure. So that
    /// one client cannot open the breaker for all, give it a [`key`](Self::key) for each client, or
    /// put it on the method, which such a request does not reach.
    #[cfg(feature = "tonic")]
    pub fn for_tonic_server(self) -> LayerBuilder<super::tonic_style::TonicServer, K, I, F> {
        self.with_style(super::tonic_style::TonicServer)
    }

    /// Makes `poll_ready` wait for the inner service, for a load balancer or load shedder that
    /// steers by it. While the breaker is open it is ready at once, and the request is refused.
    ///
    /// That wait comes before the gates: the timeout does not bound it, the breaker records neither
    /// it nor its error, and a caller that is waiting is not woken when the breaker opens.
    pub fn backpressure(self) -> Self {
        Self { backpressure: true, ..self }
    }

    /// Looks the names up in the current [`registry()`](crate::registry()).
    ///
    /// # Errors
    ///
    /// A name is unknown or has a declaration error; there is no name, or two of one kind; a name
    /// has keys and the layer has no `key`; or the layer has a `key` and no name has keys.
    pub fn build(self) -> Result<ResilienceLayer<Style, K, I, F>, LayerError> {
        let Self { names, has_key, backpressure, parts } = self;
        let instances = Instances::find(&names, has_key)?.into();
        let Parts { style, key, ignore, fail_if } = parts;
        let rules = Amended { base: style, ignore, fail_if, when: Unset, retry_after: Unset };
        Ok(ResilienceLayer::of(Shared { instances, backpressure, key, rules }))
    }

    fn with_name(mut self, kind: PolicyKind, name: String) -> Self {
        self.names.push((kind, name));
        self
    }

    fn with_key<New>(mut self, key: New) -> LayerBuilder<Style, New, I, F> {
        self.has_key = true;
        self.map(|Parts { style, ignore, fail_if, .. }| Parts { style, key, ignore, fail_if })
    }

    fn with_style<New>(self, style: New) -> LayerBuilder<New, K, I, F> {
        self.map(|Parts { key, ignore, fail_if, .. }| Parts { style, key, ignore, fail_if })
    }

    fn map<Style2, K2, I2, F2>(
        self,
        change: impl FnOnce(Parts<Style, K, I, F>) -> Parts<Style2, K2, I2, F2>,
    ) -> LayerBuilder<Style2, K2, I2, F2> {
        let Self { names, has_key, backpressure, parts } = self;
        LayerBuilder { names, has_key, backpressure, parts: change(parts) }
    }
}

impl<Style, K, I, F> fmt::Debug for LayerBuilder<Style, K, I, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LayerBuilder").field("names", &self.names).finish_non_exhaustive()
    }
}
