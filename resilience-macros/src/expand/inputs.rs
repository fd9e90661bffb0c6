//! How the arguments reach each attempt's body, and the fallback after it.
//!
//! The body takes all of them by value, so that it drops them as the plain function would and is
//! `Send` when that is. One that may be needed again waits in a *slot*, and the body gets a clone or
//! a reborrow.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use resilience_grammar::Policy;
use syn::{Block, Expr};

use super::context::Expansion;
use super::{receiver, signature};
use crate::model::{Form, Input, Passing};
use crate::tokens::{bare_expr, locate};

impl Input {
    /// Its `#[cfg]` attributes, which every mention of it needs.
    pub(super) fn cfgs(&self) -> TokenStream {
        let cfgs = self.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#cfgs)*)
    }

    /// A statement about it, at which no lint about the user's spelling should fire.
    pub(super) fn statement(&self, statement: &TokenStream) -> TokenStream {
        let cfgs = self.cfgs();
        quote! {
            #cfgs
            #[allow(unused_mut, unused_variables, clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]
            #statement
        }
    }

    fn slot(&self) -> Ident {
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
    pub(super) fn slots(&self) -> TokenStream {
        let private = self.private();
        let fill = |input: &Input| {
            let (slot, name) = (input.slot(), &input.name);
            input.statement(&quote!(let mut #slot = #private::Some(#name);))
        };
        self.slotted().map(fill).collect()
    }

    /// The statements that lend one attempt's body the slots.
    pub(super) fn lend_inputs(&self) -> TokenStream {
        let is_retried = self.has(Policy::Retry);
        let lend = |input: &Input| {
            let slot = input.slot();
            input.statement(&quote!(let #slot = &mut #slot;))
        };
        let may_repeat = is_retried.then(|| {
            quote_spanned!(Span::mixed_site()=> #[allow(unused_variables)] let may_repeat = call.may_repeat();)
        });
        may_repeat.into_iter().chain(self.stamp_stale().0).chain(self.slotted().map(lend)).collect()
    }

    /// How the body gets an argument. It empties or clones a slot itself, so a refused attempt takes
    /// nothing, and the future is spared one copy of the argument.
    fn lent(&self, input: &Input) -> TokenStream {
        if !self.is_slotted(input) {
            return input.lent_name().into_token_stream();
        }
        let (private, slot, need) = (self.private(), input.slot(), self.need(input));
        if matches!(input.passing, Passing::Mutable(_)) {
            let need = if self.has(Policy::Retry) { quote!(#private::Needed) } else { need };
            return quote!(#private::LendMut::lend(#need, #slot));
        }
        let lent = if self.has(Policy::Retry) {
            quote_spanned!(input.here()=> #private::clone_or_take(#slot, may_repeat || ::core::convert::From::from(#need)))
        } else {
            quote_spanned!(input.here()=> #private::lend(#slot, #need))
        };
        locate(lent, input.span)
    }

    fn need(&self, input: &Input) -> TokenStream {
        let private = self.private();
        self.fallback_need(input).unwrap_or_else(|| quote!(#private::Unneeded))
    }

    /// If the fallback may use `input`: an expression whose type says whether it must outlast the body.
    fn fallback_need(&self, input: &Input) -> Option<TokenStream> {
        let (private, fallback) = (self.private(), self.fallback()?);
        let need = if let Some(expr) = fallback.inline_answer() {
            input.is_mentioned_in(expr).then(|| quote!(#private::Needed))?
        } else if !input.is_receiver() {
            fallback
                .answer_in(Form::Function)
                .map(|_| quote_spanned!(Span::mixed_site()=> argument_need))?
        } else {
            self.fallback_receiver().map(|_| quote_spanned!(Span::mixed_site()=> receiver_need))?
        };
        // Without a timeout, an attempt is unavailable only if its body never started.
        let is_only_for_refusals =
            fallback.only_unavailable || fallback.answer_in(Form::Error).is_some();
        Some(if is_only_for_refusals && !self.has(Policy::Timeout) {
            quote!(#private::Unneeded)
        } else {
            need
        })
    }

    /// `self`, if the fallback is a `Self::name` on a method.
    pub(super) fn fallback_receiver(&self) -> Option<&Input> {
        let Expr::Path(function) = bare_expr(self.fallback()?.answer_in(Form::Function)?) else {
            return None;
        };
        self.function.receiver().filter(|_| function.path.segments[0].ident == "Self")
    }

    /// The first statements of the body, which bind the arguments as the signature did.
    pub(super) fn bind_inputs(&self, body: &mut Block) -> TokenStream {
        let mut statements = self.stamp_stale().1.unwrap_or_default();
        for input in &self.function.inputs {
            let Input { attributes, name, mutability, pattern, .. } = input;
            if input.is_receiver() && !self.is_slotted(input) {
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
                quote! {
                    #(#attributes)*
                    #[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]
                    let #mutability #name = #lent;
                }
            });
            // An argument that only an attribute uses is not unused.
            if !input.is_receiver()
                && self.attributes.exprs_over_inputs().any(|expr| input.is_mentioned_in(expr))
            {
                let bindings = &input.bindings;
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
            Some(input.statement(&quote!(let #pattern = #borrow #name;)))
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
            if self.is_slotted(input) {
                statements
                    .extend(input.statement(&quote!(let mut #name = #private::take(&mut #slot);)));
                if input.is_receiver() {
                    receiver::replace_in_expr(&mut renamed);
                }
            }
            if let Some(pattern) = &input.pattern {
                statements.extend(input.statement(&quote!(let #pattern = #name;)));
            }
        }
        (statements, renamed)
    }

    /// The `Option` in which a fallback function gets the argument.
    pub(super) fn for_fallback(&self, input: &Input) -> TokenStream {
        let (private, slot, name) = (self.private(), input.slot(), &input.name);
        if self.is_slotted(input) { quote!(#slot) } else { quote!(#private::Some(#name)) }
    }

    fn slotted(&self) -> impl Iterator<Item = &Input> {
        self.function.inputs.iter().filter(|input| self.is_slotted(input))
    }

    pub(super) fn is_slotted(&self, input: &Input) -> bool {
        !matches!(input.passing, Passing::Shared)
            && (self.has(Policy::Retry) || self.fallback_need(input).is_some())
    }
}
