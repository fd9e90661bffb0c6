//! Which arguments are needed again after a body has had them, by a retry or by the fallback.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use resilience_grammar::Policy;
use syn::{Block, Expr};

use super::context::Expansion;
use crate::model::{Form, Function, Input, Passing, Reach};
use crate::tokens::{bare_expr, mentions};

impl Expansion<'_> {
    pub(super) fn slotted(&self) -> impl Iterator<Item = &Input> {
        let Function { inputs, locals, .. } = self.function;
        inputs.iter().chain(locals).filter(|input| self.is_slotted(input))
    }

    pub(super) fn is_slotted(&self, input: &Input) -> bool {
        self.may_be_needed_again(input) && !(input.is_receiver() && self.body_borrows_self())
    }

    pub(super) fn may_be_needed_again(&self, input: &Input) -> bool {
        input.is_captured()
            && !matches!(input.passing, Passing::Shared)
            && (self.attributes.repeats() || self.fallback_use(input).is_some())
    }

    /// Whether `input` stays where it is until the last attempt has ended, so that a failover's targets
    /// and keys can use it. Each body gets a clone or a reborrow.
    pub(super) fn stays(&self, input: &Input) -> bool {
        self.has(Policy::Failover) && !self.is_kept_self(input)
    }

    /// The arguments that stay, and that only the attributes use. They need no clone, and `over` may
    /// consume them.
    pub(super) fn only_for_attributes(&self, body: &Block) -> Vec<usize> {
        let is_only = |input: &&Input| {
            self.stays(input)
                && self.attributes.exprs_over_inputs().any(|expr| input.is_mentioned_in(expr))
                && !input.bindings.iter().any(|binding| mentions(body, binding))
        };
        self.function.inputs.iter().filter(is_only).map(|input| input.index).collect()
    }

    pub(super) fn is_given_to_body(&self, input: &Input) -> bool {
        !self.withheld_inputs.contains(&input.index)
    }

    pub(super) fn is_kept_self(&self, input: &Input) -> bool {
        self.keeps_self && input.is_receiver()
    }

    /// Whether a `&mut self` stays where it is, so that the body's block must not `move` it.
    pub(super) fn body_borrows_self(&self) -> bool {
        let is_mutable = |receiver: &Input| matches!(receiver.passing, Passing::Mutable(_));
        self.keeps_self && self.function.receiver().is_some_and(is_mutable)
    }

    /// An expression whose type says whether `input` must outlast a body that has started.
    pub(super) fn need(&self, input: &Input) -> TokenStream {
        // Without a timeout, an attempt is unavailable only if its body never started.
        let is_only_for_refusals = self.fallback().is_some_and(|fallback| {
            fallback.only_unavailable || fallback.answer_in(Form::Error).is_some()
        }) && !self.has(Policy::Timeout);
        self.fallback_use(input).filter(|_| !is_only_for_refusals).unwrap_or_else(|| {
            let private = self.private();
            quote!(#private::Unneeded)
        })
    }

    /// If the fallback may use `input`: an expression whose type says whether it does.
    pub(super) fn fallback_use(&self, input: &Input) -> Option<TokenStream> {
        let fallback = self.fallback().filter(|_| input.reach != Reach::Local)?;
        if fallback.inline_answers().any(|expr| input.is_mentioned_in(expr)) {
            let private = self.private();
            Some(quote!(#private::Needed))
        } else if input.is_receiver() {
            self.fallback_receiver().map(|_| quote_spanned!(Span::mixed_site()=> needs.0))
        } else {
            fallback.answer_in(Form::Function).map(|_| quote_spanned!(Span::mixed_site()=> needs.1))
        }
    }

    /// `self`, if the fallback is a `Self::name` on a method.
    pub(super) fn fallback_receiver(&self) -> Option<&Input> {
        let Expr::Path(function) = bare_expr(self.fallback()?.answer_in(Form::Function)?) else {
            return None;
        };
        self.function.receiver().filter(|_| function.path.segments[0].ident == "Self")
    }
}
