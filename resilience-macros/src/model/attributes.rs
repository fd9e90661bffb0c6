//! What a function's attributes say.

use std::time::Duration;

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use resilience_grammar::{Parameter, Policy, Role, Word};
use syn::{Expr, LitStr};

use super::failover::Failover;
use super::fallback::Fallback;
use crate::tokens::bare_expr;

/// Each attribute's instance, and what they say about the function as a whole.
#[derive(Default)]
pub struct Attributes {
    /// In written order, with at most one of each policy but the rate limit.
    pub written: Vec<Attribute>,
    /// The path of `resilience-core`, if it has another.
    pub core: Option<Expr>,
    pub rules: Rules,
    /// The flag `blocking`.
    pub blocking: Option<Span>,
    /// The flag `stream`, or `stream = false`.
    pub stream: Option<(Span, bool)>,
    /// The author's word, on a retry, a failover or a hedge, that running the body twice does no harm.
    pub idempotent: Option<Span>,
    pub retry: Option<Retry>,
    pub failover: Option<Failover>,
    pub fallback: Option<Fallback>,
    pub block: Option<ImplBlock>,
}

/// The block that a method has attributes from.
pub struct ImplBlock {
    /// The static that declares them.
    pub declarations: Ident,
    /// The variables in its keys and costs that are an argument of some method.
    pub key_arguments: Vec<Ident>,
    pub has_retry: bool,
}

/// What one attribute says about its instance.
pub struct Attribute {
    pub policy: Policy,
    pub span: Span,
    pub name: Option<Expr>,
    pub key: Option<Expr>,
    pub cost: Option<Expr>,
    pub settle: Option<Expr>,
    pub priority: Option<Expr>,
    pub fair: Option<Expr>,
    pub critical: Option<Span>,
    /// In the order of the grammar, so that equal declarations look the same.
    pub settings: Vec<Setting>,
    pub position_in_block: Option<usize>,
}

pub struct Setting {
    pub parameter: &'static Parameter,
    pub expr: Expr,
    /// Its value, unless only the compiler knows it.
    pub literal: Option<Literal>,
    /// Whether it names an argument, so that each call computes it.
    pub is_computed: bool,
}

#[derive(Clone, Copy)]
pub enum Literal {
    Number(u64),
    Decimal(f64),
    Duration(Duration),
    Word(Word),
    /// A switch.
    On,
}

/// What says what an outcome means.
#[derive(Default)]
pub struct Rules {
    /// `rules = …`, whose parts the others replace.
    pub base: Option<Expr>,
    pub ignore: Option<Expr>,
    pub fail_if: Option<Expr>,
    pub when: Option<Expr>,
    pub retry_after: Option<Expr>,
}

pub struct Retry {
    pub span: Span,
    /// Unlike `span`, this is the user's own code to a lint.
    pub first_argument: Option<Span>,
}

impl Attributes {
    pub fn get(&self, policy: Policy) -> Option<&Attribute> {
        self.all(policy).next()
    }

    pub fn all(&self, policy: Policy) -> impl Iterator<Item = &Attribute> {
        self.written.iter().filter(move |attribute| attribute.policy == policy)
    }

    /// Whether the body may run more than once.
    pub fn repeats(&self) -> bool {
        self.has(Policy::Retry) || self.has(Policy::Failover) || self.has(Policy::Hedge)
    }

    pub fn has(&self, policy: Policy) -> bool {
        self.get(policy).is_some()
    }

    /// Whether any policy can make a call `Unavailable`.
    pub fn can_refuse(&self) -> bool {
        self.written.iter().any(|attribute| attribute.policy.can_refuse())
    }

    pub fn is_streaming(&self) -> bool {
        matches!(self.stream, Some((_, true)))
    }

    /// Each `settle`, with its limit's position among the rate limits.
    pub fn settles(&self) -> impl Iterator<Item = (usize, &Expr)> {
        let limits = self.all(Policy::RateLimit).enumerate();
        limits.filter_map(|(position, limit)| Some((position, limit.settle.as_ref()?)))
    }

    /// The code that classifies an attempt after its body, each with its name for messages.
    pub fn written_rules(&self) -> impl Iterator<Item = (&'static str, &Expr)> {
        self.rules.written().chain(self.settles().map(|(_, settle)| ("settle", settle)))
    }

    pub fn is_critical(&self) -> bool {
        self.written.iter().any(|attribute| attribute.critical.is_some())
    }

    /// The argument by which the fallback can answer with a success.
    pub fn fakes_success(&self) -> Option<Span> {
        self.fallback.as_ref()?.fakes_success()
    }

    /// The retry, if nothing says that running the body twice is harmless.
    pub fn runs_twice(&self) -> Option<&Retry> {
        self.retry.as_ref().filter(|_| self.idempotent.is_none())
    }

    /// The expressions that run outside the body, and see the function's arguments.
    pub fn exprs_over_inputs(&self) -> impl Iterator<Item = &Expr> {
        let keys = self.written.iter().flat_map(Attribute::exprs_over_inputs);
        let keys = keys.chain(self.failover.iter().map(|failover| &failover.over));
        keys.chain(self.fallback.iter().flat_map(Fallback::exprs_over_inputs))
    }
}

impl Attribute {
    /// Marks the settings that name an argument.
    pub fn find_computed(&mut self, names_argument: impl Fn(&Expr) -> bool) {
        for setting in &mut self.settings {
            setting.is_computed = setting.literal.is_none() && names_argument(&setting.expr);
        }
    }

    pub fn computed(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(|setting| setting.is_computed)
    }

    /// Its `key`, `cost`, `priority`, `fair` and computed settings.
    pub fn exprs_over_inputs(&self) -> impl Iterator<Item = &Expr> {
        let computed = self.computed().map(|setting| &setting.expr);
        self.key.iter().chain(&self.cost).chain(&self.priority).chain(&self.fair).chain(computed)
    }

    /// Whether this attribute of a method takes the place of the block's of the same policy. A rate limit
    /// with another name adds to it.
    pub fn replaces(&self, inherited: &Self) -> bool {
        let written = |name: &Option<Expr>| name.to_token_stream().to_string();
        self.policy != Policy::RateLimit
            || self.name.is_none()
            || written(&self.name) == written(&inherited.name)
    }

    pub fn is_inherited(&self) -> bool {
        self.position_in_block.is_some()
    }

    pub fn setting(&self, role: Role) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.parameter.role == role)
    }

    /// Whether it has its required setting, or may get that from elsewhere.
    pub fn may_have_required(&self) -> bool {
        self.setting(Role::RequiredSetting).is_some()
            || !self.settings.iter().any(|setting| setting.parameter.waives_required())
    }

    pub fn literal_name(&self) -> Option<&LitStr> {
        match bare_expr(self.name.as_ref()?) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(name), .. }) => Some(name),
            _ => None,
        }
    }
}

impl Rules {
    /// Whether some errors may be the caller's own.
    pub fn may_ignore(&self) -> bool {
        self.base.is_some() || self.ignore.is_some()
    }

    /// Those that are written, each with its name for messages.
    pub fn written(&self) -> impl Iterator<Item = (&'static str, &Expr)> {
        let Self { base, ignore, fail_if, when, retry_after } = self;
        [
            ("rules", base),
            ("ignore", ignore),
            ("fail_if", fail_if),
            ("when", when),
            ("retry_after", retry_after),
        ]
        .into_iter()
        .filter_map(|(name, rule)| Some((name, rule.as_ref()?)))
    }
}
