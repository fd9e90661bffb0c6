//! The core's one list of the policies, and the names of the fallback's forms.

use std::fmt;

/// Hands the list of the policies to the macro `$then`, after `$extra` if there is one.
///
/// A row reads `kind = depth: folder, field of a snapshot, settings, stats;`. The rows stand in the
/// order in which people are shown them, and the depth is the place in the nesting. The depths must
/// agree with the order of the grammar's list, by which the attributes are expanded.
macro_rules! policies {
    ($($then:ident)::+ $(, $extra:tt)?) => {
        $($then)::+! {
            $($extra)?
            CircuitBreaker = 30: circuit_breaker, circuit_breakers, CircuitBreakerSettings, CircuitBreakerStats;
            Bulkhead = 50: bulkhead, bulkheads, BulkheadSettings, BulkheadStats;
            RateLimit = 40: rate_limit, rate_limits, RateLimitSettings, RateLimitStats;
            Timeout = 60: timeout, timeouts, TimeoutSettings, TimeoutStats;
            Retry = 20: retry, retries, RetrySettings, RetryStats;
            Failover = 22: failover, failovers, FailoverSettings, FailoverStats;
            Hedge = 25: hedge, hedges, HedgeSettings, HedgeStats;
            Fallback = 10: fallback, fallbacks, FallbackSettings, FallbackStats;
        }
    };
}

/// Evaluates `$body` with `$P` as the settings type of `$kind`, which is known at run time.
macro_rules! with_policy {
    (
        [$kind:expr, $P:ident, $body:expr]
        $($Kind:ident = $depth:literal: $name:ident, $all:ident, $Settings:ident, $Stats:ident;)+
    ) => {
        match $kind {
            $($crate::policy::kind::PolicyKind::$Kind => {
                type $P = $crate::policy::$name::$Settings;
                $body
            })+
        }
    };
    ($kind:expr, $P:ident => $body:expr) => {
        $crate::policy::kind::policies!($crate::policy::kind::with_policy, [$kind, $P, $body])
    };
}

pub(crate) use {policies, with_policy};

macro_rules! define_kinds {
    ($($Kind:ident = $depth:literal: $name:ident, $all:ident, $Settings:ident, $Stats:ident;)+) => {
        /// A kind of policy. They compare as they nest, outermost first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum PolicyKind {
            $(#[doc = concat!("`#[", stringify!($name), "]`")] $Kind = $depth,)+
        }

        impl PolicyKind {
            /// The attribute's name, which is also its table in a settings file.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$Kind => stringify!($name),)+
                }
            }
        }

        #[allow(dead_code, reason = "only some features go through all kinds")]
        impl PolicyKind {
            /// In the order of the list.
            pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
                [$(Self::$Kind),+].into_iter()
            }

            pub(crate) fn named(name: &str) -> Option<Self> {
                Self::all().find(|kind| kind.as_str() == name)
            }
        }
    };
}
policies!(define_kinds);

impl fmt::Display for PolicyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The form of `#[fallback]` that answered a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FallbackForm {
    /// `fn = …`
    Function,
    /// `value = …`
    Value,
    /// `error = …`
    Error,
    /// `stale = …`
    Stale,
}

impl FallbackForm {
    /// The argument that selects this form.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Function => "fn",
            Self::Value => "value",
            Self::Error => "error",
            Self::Stale => "stale",
        }
    }
}
