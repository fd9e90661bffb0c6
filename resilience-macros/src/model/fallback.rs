//! What a fallback serves.

use proc_macro2::{Ident, Span};
use syn::Expr;

use super::function::Input;

/// It has an answer, a stale value to try first, or both.
pub struct Fallback {
    pub answer: Option<Answer>,
    /// The `error` beside a function or a value, for a refusal or a timeout that it does not answer.
    pub last_resort: Option<Expr>,
    pub stale: Option<Stale>,
    pub only_unavailable: bool,
}

pub struct Answer {
    pub form: Form,
    pub expr: Expr,
    /// The span of the argument's name.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Function,
    Value,
    Error,
}

pub struct Stale {
    pub span: Span,
    pub scope: Expr,
    pub skipped: Vec<Ident>,
}

impl Fallback {
    /// The expression of the answer, if it has this form.
    pub fn answer_in(&self, form: Form) -> Option<&Expr> {
        self.answer.as_ref().filter(|answer| answer.form == form).map(|answer| &answer.expr)
    }

    /// The `value` and the `error`: expressions that may use the function's arguments.
    pub fn inline_answers(&self) -> impl Iterator<Item = &Expr> {
        let answer = self.answer_in(Form::Value).or(self.answer_in(Form::Error));
        answer.into_iter().chain(&self.last_resort)
    }

    pub(super) fn fakes_success(&self) -> Option<Span> {
        let answer = self.answer.as_ref().filter(|answer| answer.form != Form::Error);
        answer.map(|answer| answer.span).or(self.stale.as_ref().map(|stale| stale.span))
    }

    pub(super) fn exprs_over_inputs(&self) -> impl Iterator<Item = &Expr> {
        self.stale.iter().map(|stale| &stale.scope).chain(self.inline_answers())
    }
}

impl Stale {
    pub fn skips(&self, input: &Input) -> bool {
        input.bindings.iter().any(|name| self.skipped.contains(name))
    }
}
