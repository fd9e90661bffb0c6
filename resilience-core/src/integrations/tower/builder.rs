//! Describing a layer.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use super::contract::Restyle;
use super::instances::{Instances, LayerError};
use super::key::BorrowedKey;
use super::rank::Unranked;
use super::rules::{AllRules, Base, ErrorRules};
use super::service::ResilienceLayer;
use super::shared::Shared;
use super::style::{Boxed, RefuseWith};
use crate::call::context::Priority;
use crate::outcome::classifier::{Amended, Unset};
use crate::outcome::error::Unavailable;
use crate::policy::kind::PolicyKind;
use crate::registry::Key;

/// Builds a [`ResilienceLayer`]. The order of its methods does not matter.
#[must_use = "a builder does nothing until `build` is called"]
pub struct LayerBuilder<Style = Boxed, K = Unset, I = Unset, F = Unset, R = Unset, Q = Unranked> {
    options: Options,
    parts: Parts<Style, K, I, F, R, Q>,
}

/// What has the same type in every builder.
#[derive(Default)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
struct Options {
    names: Vec<(PolicyKind, String)>,
    has_key: bool,
    has_priority: bool,
    has_fair: bool,
    backpressure: bool,
    is_streamed: bool,
    /// Such a layer has a use even with no names.
    carries_deadlines: bool,
}

/// What each method may give another type.
struct Parts<Style, K, I, F, R, Q> {
    style: Style,
    key: K,
    ignore: I,
    fail_if: F,
    rules: R,
    /// The closures for the priority and the tenant.
    rank: Q,
}

impl ResilienceLayer {
    /// Starts a layer, which needs at least one name unless it is only for tonic's deadlines.
    ///
    /// Its style is [`Boxed`], which compiles on tonic but garbles a refusal there: choose
    /// `for_tonic_client` or `for_tonic_server`.
    pub fn builder() -> LayerBuilder {
        let parts = Parts {
            style: Boxed,
            key: Unset,
            ignore: Unset,
            fail_if: Unset,
            rules: Unset,
            rank: (Unset, Unset),
        };
        LayerBuilder { options: Options::default(), parts }
    }
}

impl<Style, K, I, F, R, Q> LayerBuilder<Style, K, I, F, R, Q> {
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

    /// Classifies errors and responses by these [`Rules`](crate::Rules), such as `http::Rules`, and not
    /// by the style's. An [`ignore`](Self::ignore) or a [`fail_if`](Self::fail_if) replaces that part.
    /// The breaker hears of the delay that a failure asks for.
    ///
    /// They must be [`ValueRules`](crate::ValueRules) for the response. Those that are not go to
    /// [`error_rules`](Self::error_rules).
    pub fn rules<New, Via>(
        self,
        rules: New,
    ) -> LayerBuilder<Style, K, I, F, AllRules<New, Via>, Q> {
        self.with_rules(AllRules(rules, PhantomData))
    }

    /// Like [`rules`](Self::rules), for the errors alone. Responses are classified as they are without it.
    pub fn error_rules<New, Via>(
        self,
        rules: New,
    ) -> LayerBuilder<Style, K, I, F, ErrorRules<New, Via>, Q> {
        self.with_rules(ErrorRules(rules, PhantomData))
    }

    /// Picks out the inner service's errors that are the caller's own problem, and not recorded.
    pub fn ignore<E, Rule: Fn(&E) -> bool>(
        self,
        ignore: Rule,
    ) -> LayerBuilder<Style, K, Rule, F, R, Q> {
        self.map(|Parts { style, key, fail_if, rules, rank, .. }| Parts {
            style,
            key,
            ignore,
            fail_if,
            rules,
            rank,
        })
    }

    /// Picks out the responses that are recorded as failures. The caller still gets them.
    pub fn fail_if<Response, Rule: Fn(&Response) -> bool>(
        self,
        fail_if: Rule,
    ) -> LayerBuilder<Style, K, I, Rule, R, Q> {
        self.map(|Parts { style, key, ignore, rules, rank, .. }| Parts {
            style,
            key,
            ignore,
            fail_if,
            rules,
            rank,
        })
    }

    /// Gives each request's key, for those of the names that have keys.
    pub fn key<Request, Value: Key, Pick: Fn(&Request) -> Value>(
        self,
        key: Pick,
    ) -> LayerBuilder<Style, Pick, I, F, R, Q> {
        self.with_key(key)
    }

    /// Like [`key`](Self::key), for text that is borrowed from the request.
    pub fn key_str<Request, Pick: Fn(&Request) -> &str>(
        self,
        key: Pick,
    ) -> LayerBuilder<Style, BorrowedKey<Pick>, I, F, R, Q> {
        self.with_key(BorrowedKey(key))
    }

    /// Makes `poll_ready` wait for the inner service, for a load balancer or load shedder that
    /// steers by it.
    ///
    /// While the breaker refuses, the inner service is not asked. The service is ready at once, and
    /// the request is refused. Such an endpoint looks idle to a load balancer, so put the breaker's
    /// state into the endpoint's `tower::load::Load`, as `docs/integrations.md` shows.
    ///
    /// The wait comes before the gates: the timeout does not bound it, the breaker records neither
    /// it nor its error, and a caller that is waiting is not woken when the breaker opens.
    pub fn backpressure(mut self) -> Self {
        self.options.backpressure = true;
        self
    }

    /// Makes a call last until its response's body ends or is dropped (feature `http`).
    ///
    /// It holds its permit so long, and an error in the body is its failure. The timeout's `after`
    /// covers only the head. Its `idle` ends a body that keeps its reader waiting so long, with an
    /// error or a gRPC status, and frees the permit of one that nobody reads for so long. A slow reader
    /// is never cut off by it, and is no failure. Its `lifetime` ends a body of that age in the same way.
    ///
    /// The responses of axum, tonic and reqwest keep their types. Any other `http::Response` gets a
    /// boxed [`ResponseBody`](super::ResponseBody).
    #[cfg(feature = "http")]
    pub fn stream(mut self) -> LayerBuilder<super::style::Streamed<Style>, K, I, F, R, Q> {
        self.options.is_streamed = true;
        self.map_style(super::style::Streamed)
    }

    /// Looks the names up in the current [`registry()`](crate::registry()).
    ///
    /// # Errors
    ///
    /// A name is unknown or has a declaration error; there are two of one kind, or none outside
    /// tonic; a name has keys and the layer has no `key`; the layer has a `key` and no name has keys;
    /// only one of the layer and its bulkhead has `fair`; a name computes a setting for each call; or its
    /// timeout has only `idle` or `lifetime`, and it has no `stream()`.
    #[track_caller]
    pub fn build(self) -> Result<ResilienceLayer<Style, K, I, F, R, Q>, LayerError> {
        let Self { options, parts } = self;
        let Options { names, has_key, backpressure, .. } = options;
        if names.is_empty() && (has_key || !options.carries_deadlines) {
            return Err(LayerError::no_names());
        }
        let instances = Arc::new(Instances::find(&names, has_key)?);
        if !options.is_streamed {
            instances.check_needs_no_body()?;
        }
        instances.declare_rank(options.has_priority, options.has_fair)?;
        let Parts { style, key, ignore, fail_if, rules, rank } = parts;
        let base = Base { style, rules };
        let rules = Arc::new(Amended { base, ignore, fail_if, when: Unset, retry_after: Unset });
        Ok(ResilienceLayer::of(Shared { instances, backpressure, key, rank, rules }))
    }

    fn with_name(mut self, kind: PolicyKind, name: String) -> Self {
        self.options.names.push((kind, name));
        self
    }

    fn with_key<New>(mut self, key: New) -> LayerBuilder<Style, New, I, F, R, Q> {
        self.options.has_key = true;
        self.map(|Parts { style, ignore, fail_if, rules, rank, .. }| Parts {
            style,
            key,
            ignore,
            fail_if,
            rules,
            rank,
        })
    }

    fn with_rules<New>(self, rules: New) -> LayerBuilder<Style, K, I, F, New, Q> {
        self.map(|Parts { style, key, ignore, fail_if, rank, .. }| Parts {
            style,
            key,
            ignore,
            fail_if,
            rules,
            rank,
        })
    }

    fn map_style<New>(self, change: impl FnOnce(Style) -> New) -> LayerBuilder<New, K, I, F, R, Q> {
        self.map(|Parts { style, key, ignore, fail_if, rules, rank }| Parts {
            style: change(style),
            key,
            ignore,
            fail_if,
            rules,
            rank,
        })
    }

    fn map<Style2, K2, I2, F2, R2, Q2>(
        self,
        change: impl FnOnce(Parts<Style, K, I, F, R, Q>) -> Parts<Style2, K2, I2, F2, R2, Q2>,
    ) -> LayerBuilder<Style2, K2, I2, F2, R2, Q2> {
        LayerBuilder { options: self.options, parts: change(self.parts) }
    }
}

/// Which requests a full [`bulkhead`](macro@crate::bulkhead) serves first.
impl<Style, K, I, F, R, P, T> LayerBuilder<Style, K, I, F, R, (P, T)> {
    /// Gives each request's priority. Like [`priority::with`](crate::priority::with), it applies to the
    /// layer's bulkhead and to every guarded call that the inner service makes before it responds.
    /// It also makes `"auto"` the default of that bulkhead's `wait`.
    ///
    /// On a server, use only what a client cannot choose freely, such as the route or the account that
    /// an earlier layer has authenticated.
    pub fn priority<Request, Pick: Fn(&Request) -> Priority>(
        mut self,
        priority: Pick,
    ) -> LayerBuilder<Style, K, I, F, R, (Pick, T)> {
        self.options.has_priority = true;
        self.map_rank(|(_, tenant)| (priority, tenant))
    }

    /// Gives each request's tenant, for a bulkhead that has `fair`.
    ///
    /// On a server, use an identity that has been authenticated. A client that can invent tenants gets a
    /// share for each.
    pub fn fair<Request, Name: Hash, Pick: Fn(&Request) -> Name>(
        self,
        tenant: Pick,
    ) -> LayerBuilder<Style, K, I, F, R, (P, Pick)> {
        self.with_tenant(tenant)
    }

    /// Like [`fair`](Self::fair), for text that is borrowed from the request.
    pub fn fair_str<Request, Pick: Fn(&Request) -> &str>(
        self,
        tenant: Pick,
    ) -> LayerBuilder<Style, K, I, F, R, (P, BorrowedKey<Pick>)> {
        self.with_tenant(BorrowedKey(tenant))
    }

    fn with_tenant<New>(mut self, tenant: New) -> LayerBuilder<Style, K, I, F, R, (P, New)> {
        self.options.has_fair = true;
        self.map_rank(|(priority, _)| (priority, tenant))
    }

    fn map_rank<New>(
        self,
        change: impl FnOnce((P, T)) -> New,
    ) -> LayerBuilder<Style, K, I, F, R, New> {
        self.map(|Parts { style, key, ignore, fail_if, rules, rank }| Parts {
            style,
            key,
            ignore,
            fail_if,
            rules,
            rank: change(rank),
        })
    }
}

/// The styles. Each says what a refusal looks like, and some bring rules.
impl<Style: Restyle, K, I, F, R, Q> LayerBuilder<Style, K, I, F, R, Q> {
    /// Answers a refusal with a response or an error of your own, and keeps the inner service's
    /// error type: `refuse_with(|refusal| Err(refusal.into()))`.
    pub fn refuse_with<Response, E, Answer: Fn(Unavailable) -> Result<Response, E>>(
        self,
        answer: Answer,
    ) -> LayerBuilder<Style::With<RefuseWith<Answer>>, K, I, F, R, Q> {
        self.restyle(RefuseWith(answer), false)
    }

    /// Suits an axum `Router` (feature `axum`): a refusal is a 503, 429 or 504 response, the rules are
    /// [`http::ServerRules`](crate::http::ServerRules), and [no client is held against the
    /// server](super#on-a-server).
    #[cfg(feature = "axum")]
    pub fn for_axum(self) -> LayerBuilder<Style::With<super::style::Axum>, K, I, F, R, Q> {
        self.restyle(super::style::Axum, false)
    }

    /// Suits a tonic `Channel` (feature `tonic`): a refusal is a `Status`, and the rules are
    /// [`grpc::Rules`](crate::grpc::Rules), which also classify the [trailers](super#grpc-trailers). It
    /// sends on what is left of a [deadline](super#grpc-deadlines).
    #[cfg(feature = "tonic")]
    pub fn for_tonic_client(
        self,
    ) -> LayerBuilder<Style::With<super::style::TonicClient>, K, I, F, R, Q> {
        self.restyle(super::style::TonicClient, true)
    }

    /// Suits a tonic `Server` (feature `tonic`): a refusal is a response with a status, which has the
    /// `Unavailable` in its extensions. The rules are [`grpc::ServerRules`](crate::grpc::ServerRules),
    /// which also classify the [trailers](super#grpc-trailers), and [no client is held against the
    /// server](super#on-a-server). A request's `grpc-timeout` is a [deadline](super#grpc-deadlines).
    #[cfg(feature = "tonic")]
    pub fn for_tonic_server(
        self,
    ) -> LayerBuilder<Style::With<super::style::TonicServer>, K, I, F, R, Q> {
        self.restyle(super::style::TonicServer, true)
    }

    fn restyle<New>(
        mut self,
        style: New,
        carries_deadlines: bool,
    ) -> LayerBuilder<Style::With<New>, K, I, F, R, Q> {
        self.options.carries_deadlines = carries_deadlines;
        self.map_style(|_| Style::with(style))
    }
}

impl<Style, K, I, F, R, Q> fmt::Debug for LayerBuilder<Style, K, I, F, R, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LayerBuilder").field("names", &self.options.names).finish_non_exhaustive()
    }
}
