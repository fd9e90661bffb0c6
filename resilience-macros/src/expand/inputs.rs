//! How the arguments reach each attempt's body, and the fallback after it.
//!
//! The body takes all of them by value, so that it drops them as the plain function would and is
//! `Send` when that is. One that may be needed again waits in a *slot*, and the body gets a clone or
//! a reborrow.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use resilience_grammar::Policy;
use syn::{Block, Expr, Pat};

use super::context::Expansion;
use super::{receiver, signature};
use crate::model::{Input, Passing};
use crate::tokens::{is_marked_unused, locate, variables};

impl Input {
    /// Its `#[cfg]` attributes, which every mention of it needs.
    pub(super) fn cfgs(&self) -> TokenStream {
        let cfgs = self.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#cfgs)*)
    }

    pub(super) fn statement(&self, statement: &TokenStream) -> TokenStream {
        let cfgs = self.cfgs();
        quote!(#cfgs #statement)
    }

    /// Binds `pattern` once more, for an expression that may not need all of its variables.
    fn rebind(&self, pattern: &Pat, value: &TokenStream) -> TokenStream {
        let uses = (variables(pattern).into_iter())
            .filter(|(name, _)| !is_marked_unused(name))
            .map(|(name, mutability)| self.statement(&quote!(let _ = &#mutability #name;)));
        std::iter::once(self.statement(&quote!(let #pattern = #value;))).chain(uses).collect()
    }

    pub(super) fn slot(&self) -> Ident {
        format_ident!("slot{}", self.index, span = self.here())
    }

    /// The variable that holds it once it is out of its slot.
    fn lent_name(&self) -> Ident {
        if self.is_receiver() { receiver::stand_in(self.name.span()) } else { self.name.clone() }
    }

    fn here(&self) -> Span {
        Span::mixed_site().located_at(self.span)
    }
}

impl Expansion<'_> {
    /// Fills the slots before the attempts, or else those of the arguments that [stay](Self::stays) after them.
    pub(super) fn slots(&self, is_late: bool) -> TokenStream {
        let private = self.private();
        let fill = |input: &Input| {
            let (slot, name) = (input.slot(), &input.name);
            let (is_mutable, fill) =
                (self.keep_mut(input, name), quote!(let mut #slot = #private::Some(#name);));
            is_mutable.into_iter().chain([input.statement(&fill)]).collect::<TokenStream>()
        };
        let is_filled = |input: &&Input| {
            self.stays(input) == is_late && (!is_late || self.fallback_use(input).is_some())
        };
        self.slotted().filter(is_filled).map(fill).collect()
    }

    /// A `mut` variable that both the statements before a future and its body have may be changed by
    /// only one of them. This keeps the other's `mut` from being unused.
    fn keep_mut(&self, input: &Input, name: &Ident) -> Option<TokenStream> {
        (self.function.returns_future() && input.mutability.is_some())
            .then(|| input.statement(&quote!(let _ = &mut #name;)))
    }

    /// The statements that lend one attempt's body the slots.
    pub(super) fn lend_inputs(&self) -> TokenStream {
        let (is_hedged, private) = (self.has(Policy::Hedge), self.private());
        let lend = |input: &Input| {
            let slot = input.slot();
            if self.stays(input) {
                let name = &input.name;
                return input.statement(&if matches!(input.passing, Passing::Mutable(_)) {
                    quote!(let #slot = &mut *#name;)
                } else {
                    let copy = quote_spanned!(input.here()=> #private::Reusable::again(&#name));
                    let copy = locate(copy, input.span);
                    quote!(let #slot = #copy;)
                });
            }
            if !self.is_kept_self(input) && is_hedged {
                // Bodies that run side by side cannot share a slot.
                let copy = quote_spanned!(input.here()=> #private::clone_or_take(&mut #slot, true));
                let copy = locate(copy, input.span);
                return input.statement(&quote!(let mut #slot = #private::Some(#copy);));
            }
            if !self.is_kept_self(input) {
                return input.statement(&quote!(let #slot = &mut #slot;));
            }
            // The body takes it as it is made, before it is known whether that body will run.
            let name = &input.name;
            let need = self
                .fallback_use(input)
                .filter(|_| !self.attributes.repeats())
                .unwrap_or_else(|| quote!(#private::Needed));
            let lent = locate(quote!(#private::lend(&mut #slot, #need)), input.span);
            quote!(#name = #lent;)
        };
        let may_repeat = (self.has(Policy::Retry) && !is_hedged && !self.has(Policy::Failover))
            .then(|| quote_spanned!(Span::mixed_site()=> let may_repeat = call.may_repeat();));
        let loans = self.slotted().filter(|input| self.is_given_to_body(input)).map(lend);
        may_repeat.into_iter().chain(self.stamp_stale().0).chain(loans).collect()
    }

    /// How the body gets an argument. It empties or clones a slot itself, so a refused attempt takes
    /// nothing, and the future is spared one copy of the argument.
    fn lent(&self, input: &Input) -> TokenStream {
        if !self.is_slotted(input) {
            return input.name.to_token_stream();
        }
        if self.stays(input) {
            return input.slot().into_token_stream();
        }
        let (private, slot, need) = (self.private(), input.slot(), self.need(input));
        if matches!(input.passing, Passing::Mutable(_)) {
            let need = if self.has(Policy::Retry) { quote!(#private::Needed) } else { need };
            return quote!(#private::LendMut::lend(#need, #slot));
        }
        let lent = if self.has(Policy::Hedge) {
            quote_spanned!(input.here()=> #private::take(&mut #slot))
        } else if self.has(Policy::Retry) {
            quote_spanned!(input.here()=> #private::clone_or_take(#slot, may_repeat || ::core::convert::From::from(#need)))
        } else {
            quote_spanned!(input.here()=> #private::lend(#slot, #need))
        };
        locate(lent, input.span)
    }

    /// The first statements of the body, which bind the arguments as the signature did.
    pub(super) fn bind_inputs(&self, body: &mut Block) -> TokenStream {
        let mut statements = self.stamp_stale().1.unwrap_or_default();
        // A returned future captures the others by itself, field by field, as it did.
        let is_bound = |input: &&Input| {
            self.is_given_to_body(input)
                && (!self.function.returns_future() || self.may_be_needed_again(input))
        };
        let target = self.attributes.failover.as_ref().map(|failover| &failover.target);
        if let Some(target) = target.filter(|name| !is_marked_unused(name)) {
            statements.extend(quote!(let _ = &#target;));
        }
        for input in self.function.inputs.iter().chain(&self.function.locals).filter(is_bound) {
            let Input { attributes, name, mutability, pattern, .. } = input;
            if input.is_receiver() && self.body_borrows_self() {
                statements.extend(quote!(let _ = &mut *#name;));
                continue;
            }
            if input.is_receiver() && (self.keeps_self || !self.is_slotted(input)) {
                statements.extend(quote!(let _ = &#name;));
                continue;
            }
            let (name, lent) = (input.lent_name(), self.lent(input));
            statements.extend(if input.is_receiver() {
                receiver::replace_in_block(body);
                input.statement(&quote!(let #mutability #name = #lent;))
            } else if let Some(pattern) = pattern {
                let whole = input.statement(&quote!(let mut #name = #lent;));
                quote!(#whole #(#attributes)* let #pattern = #name;)
            } else {
                let variable = &input.bindings[0];
                if is_marked_unused(variable) {
                    // Clippy takes a plain `let _name = other;` for one without effect.
                    quote!(#(#attributes)* let #mutability #variable = ::core::convert::identity(#lent);)
                } else {
                    quote!(#(#attributes)* let #mutability #variable = #lent;)
                }
            });
            statements.extend(self.keep_mut(input, &name));
            // An argument that only an attribute uses is not unused.
            if !input.is_receiver()
                && self.attributes.exprs_over_inputs().any(|expr| input.is_mentioned_in(expr))
            {
                let bindings = input.bindings.iter().filter(|name| !is_marked_unused(name));
                statements.extend(input.statement(&quote!(let _ = (#(&#bindings,)*);)));
            }
        }
        statements
    }

    /// Lets an expression that runs before the body see the variables inside patterns.
    pub(super) fn borrow_bindings_for(&self, expr: &Expr) -> TokenStream {
        let borrow = |input: &Input| {
            let (name, pattern) = (&input.name, signature::immutable(input.pattern.as_ref()?));
            let borrow = (!matches!(input.passing, Passing::Shared)).then(|| quote!(&));
            Some(input.rebind(&pattern, &quote!(#borrow #name)))
        };
        self.function
            .inputs
            .iter()
            .filter(|input| input.is_mentioned_in(expr))
            .filter_map(borrow)
            .collect()
    }

    /// An expression that runs after the body, after statements that give it the arguments it uses.
    pub(super) fn with_inputs(&self, expr: &Expr) -> (TokenStream, Expr) {
        let (private, mut statements, mut renamed) =
            (self.private(), TokenStream::new(), expr.clone());
        for input in self.function.inputs.iter().filter(|input| input.is_mentioned_in(expr)) {
            let (slot, name) = (input.slot(), input.lent_name());
            if self.has_slot(input) && !self.is_kept_self(input) {
                let variable = Pat::Ident(syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: Some(syn::token::Mut::default()),
                    ident: name.clone(),
                    subpat: None,
                });
                statements.extend(input.rebind(&variable, &quote!(#private::take(&mut #slot))));
                if input.is_receiver() {
                    receiver::replace_in_expr(&mut renamed);
                }
            }
            if let Some(pattern) = &input.pattern {
                statements.extend(input.rebind(pattern, &quote!(#name)));
            }
        }
        (statements, renamed)
    }

    /// Copies of the slots that [`Self::with_inputs`] takes from, as a fallback function empties them.
    pub(super) fn copy_slots_for(&self, expr: &Expr) -> TokenStream {
        let outcome = quote_spanned!(Span::mixed_site()=> outcome);
        let only_unavailable = self.fallback().is_some_and(|it| it.only_unavailable);
        let copy = |input: &Input| {
            let (private, slot) = (self.private(), input.slot());
            let copy = locate(
                quote!(#private::copy_of(&#slot, #outcome.wants_fallback(#only_unavailable))),
                input.span,
            );
            input.statement(&quote!(let mut #slot = #copy;))
        };
        let inputs = self.function.inputs.iter();
        inputs
            .filter(|input| input.is_mentioned_in(expr) && self.has_slot(input))
            .map(copy)
            .collect()
    }

    fn has_slot(&self, input: &Input) -> bool {
        self.is_slotted(input) || self.is_set_aside(input)
    }

    /// Gives a kept `self` its value back, for a `value` or `error` that uses it.
    pub(super) fn restore_self(&self) -> Option<TokenStream> {
        let fallback = self.fallback()?;
        let receiver = self.slotted().find(|input| {
            self.is_kept_self(input)
                && fallback.inline_answers().any(|answer| input.is_mentioned_in(answer))
        })?;
        let (private, slot, name) = (self.private(), receiver.slot(), &receiver.name);
        Some(quote!(#name = #private::take(&mut #slot);))
    }

    /// The `Option` in which a fallback function gets the argument.
    pub(super) fn for_fallback(&self, input: &Input) -> TokenStream {
        let (private, slot, name) = (self.private(), input.slot(), &input.name);
        match input.passing {
            _ if self.has_slot(input) => quote!(#slot),
            Passing::Mutable(_) => quote!(#private::Some(&mut *#name)),
            _ => quote!(#private::Some(#name)),
        }
    }
}
