use crate::parameter::{Parameter, Role};
use crate::table;

/// An attribute. They are ordered as they nest, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named after the attributes")]
pub enum Policy {
    Fallback,
    Retry,
    Hedge,
    CircuitBreaker,
    RateLimit,
    Bulkhead,
    Timeout,
}

impl Policy {
    /// Each of them, outermost first.
    pub const ALL: [Self; 7] = [
        Self::Fallback,
        Self::Retry,
        Self::Hedge,
        Self::CircuitBreaker,
        Self::RateLimit,
        Self::Bulkhead,
        Self::Timeout,
    ];

    /// The one whose attribute has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|policy| policy.name() == name)
    }

    /// The name of its attribute.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fallback => "fallback",
            Self::Retry => "retry",
            Self::Hedge => "hedge",
            Self::CircuitBreaker => "circuit_breaker",
            Self::RateLimit => "rate_limit",
            Self::Bulkhead => "bulkhead",
            Self::Timeout => "timeout",
        }
    }

    /// The arguments that it takes.
    pub fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Fallback => table::FALLBACK,
            Self::Retry => table::RETRY,
            Self::Hedge => table::HEDGE,
            Self::CircuitBreaker => table::CIRCUIT_BREAKER,
            Self::RateLimit => table::RATE_LIMIT,
            Self::Bulkhead => table::BULKHEAD,
            Self::Timeout => table::TIMEOUT,
        }
    }

    /// Its argument of this name.
    pub fn parameter(self, name: &str) -> Option<&'static Parameter> {
        self.parameters().iter().find(|parameter| parameter.name == name)
    }

    /// Its argument for one of Resilience4j's names, in any case style.
    pub fn translation(self, name: &str) -> Option<&'static Parameter> {
        let name = name.replace(['_', '-'], "");
        let is_theirs = |theirs: &&str| theirs.eq_ignore_ascii_case(&name);
        self.parameters().iter().find(|parameter| parameter.resilience4j.iter().any(is_theirs))
    }

    /// The setting that has no default.
    pub fn required(self) -> Option<&'static Parameter> {
        self.parameters().iter().find(|parameter| parameter.role == Role::RequiredSetting)
    }

    /// Whether it can have one instance for each key.
    pub fn takes_key(self) -> bool {
        self.parameters().iter().any(|parameter| parameter.role == Role::Key)
    }

    /// Whether it can make a call `Unavailable`.
    pub fn can_refuse(self) -> bool {
        !matches!(self, Self::Fallback | Self::Retry | Self::Hedge)
    }

    /// Whether each attempt must get a permit from it before its body starts.
    pub fn is_gate(self) -> bool {
        self.can_refuse() && self != Self::Timeout
    }
}
