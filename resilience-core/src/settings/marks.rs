//! What one use of a name says about it, beside its settings.

/// The marks of an attribute or a builder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Marks {
    /// Whether it has a `key` or, on a fallback, `stale`.
    pub keyed: bool,
    /// Whether it has `fair`.
    pub fair: bool,
    /// Whether it has a `priority`.
    pub prioritized: bool,
    /// Whether it says `critical`.
    pub critical: bool,
    /// Whether the function has `rules`, `ignore` or `fail_if`.
    pub has_rules: bool,
    /// On a breaker, what the function does that a critical one forbids.
    pub hazard: Option<Hazard>,
}

impl Marks {
    /// It says none of that.
    pub const NONE: Self = Self {
        keyed: false,
        fair: false,
        prioritized: false,
        critical: false,
        has_rules: false,
        hazard: None,
    };
}

/// What a function under a critical breaker may not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// It has a fallback that can answer with a success.
    FakesSuccess,
    /// It has a retry that is not marked `idempotent`.
    RunsTwice,
    /// It has a hedge.
    RunsSideBySide,
}
