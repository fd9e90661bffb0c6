//! What the parts of the expansion share.

use std::cell::RefCell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use resilience_grammar::Policy;
use syn::spanned::Spanned;
use syn::{PathSegment, Type};

use crate::model::{Attributes, Fallback, Function, Stale};
use crate::tokens::{bare_type, infer_impl_trait};

pub(super) struct Expansion<'a> {
    pub attributes: &'a Attributes,
    pub function: &'a Function,
    /// The statements that put together arguments whose patterns stayed in the signature.
    pub rebuilt: TokenStream,
    /// The return type, with each `impl Trait` left to inference.
    pub output: Type,
    private: Ident,
    /// Whether `self` keeps its name although it is needed again: see `receiver`.
    pub keeps_self: bool,
    /// The positions of the arguments that no body is given: see `needs`.
    pub withheld_inputs: Vec<usize>,
    /// The statements that must run before a returned future is made: see `opening`.
    pub early: RefCell<Vec<TokenStream>>,
}

impl<'a> Expansion<'a> {
    pub(super) fn new(
        attributes: &'a Attributes,
        function: &'a Function,
        rebuilt: TokenStream,
    ) -> Self {
        let output = infer_impl_trait(function.output.clone());
        let (private, early) = (private(), RefCell::default());
        Self {
            attributes,
            function,
            rebuilt,
            output,
            private,
            keeps_self: false,
            withheld_inputs: Vec::new(),
            early,
        }
    }

    pub(super) fn private_at(&self, span: Span) -> TokenStream {
        private_at(self.attributes, span)
    }

    pub(super) fn private(&self) -> &Ident {
        &self.private
    }

    /// The variable `result`, passed through a method of `IsResult`. That only spares a return type which is
    /// no `Result` further errors, so one that is spelt as such goes without.
    pub(super) fn converted_result(&self, method: &str) -> TokenStream {
        let is_generic_result =
            |last: &PathSegment| last.ident == "Result" && !last.arguments.is_none();
        let is_result = matches!(bare_type(&self.output), Type::Path(ty)
            if ty.path.segments.last().is_some_and(is_generic_result));
        if is_result {
            quote_spanned!(Span::mixed_site()=> result)
        } else {
            self.result_item(method, Some("result"))
        }
    }

    /// A constant of `IsResult`, or a call of one of its methods. It spans exactly the return type, so that the compiler sees
    /// the complaints about one that is no `Result` as one.
    pub(super) fn result_item(&self, item: &str, argument: Option<&str>) -> TokenStream {
        let output = &self.output;
        let first = output.span();
        let last = output.to_token_stream().into_iter().last().map_or(first, |token| token.span());
        let (private, item) = (self.private_at(last), Ident::new(item, last));
        let argument = argument.map(|argument| Ident::new(argument, at(&last)));
        let call = argument.map(|argument| quote_spanned!(last=> (#argument)));
        let rest = quote_spanned!(last=> as #private::IsResult>::#item #call);
        quote_spanned!(first=> <#output #rest)
    }

    /// [`at`], for code without variables around an expression that a block may have given to many
    /// methods. All get the same span, so the compiler reports a mistake in it once.
    pub(super) fn around(&self, expr: &impl Spanned) -> Span {
        let block = self.attributes.block.as_ref();
        block.map_or_else(|| at(expr), |block| block.declarations.span().located_at(expr.span()))
    }

    pub(super) fn has(&self, policy: Policy) -> bool {
        self.attributes.has(policy)
    }

    pub(super) fn fallback(&self) -> Option<&'a Fallback> {
        self.attributes.fallback.as_ref()
    }

    pub(super) fn stale(&self) -> Option<&'a Stale> {
        self.fallback()?.stale.as_ref()
    }
}

/// The module of the steps, with `span` as the place for errors about them.
pub(super) fn private_at(attributes: &Attributes, span: Span) -> TokenStream {
    match &attributes.core {
        Some(core) => quote_spanned!(span=> #core::__private),
        None => quote_spanned!(span=> ::resilience_core::__private),
    }
}

/// The name under which that module is imported. Short paths are quicker to compile.
pub(super) fn private() -> Ident {
    Ident::new("__resilience", Span::mixed_site())
}

/// A span for generated code that hides its variables from the user's, and points at theirs.
pub(super) fn at(place: &impl Spanned) -> Span {
    Span::mixed_site().located_at(place.span())
}
