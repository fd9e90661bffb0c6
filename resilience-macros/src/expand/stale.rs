//! The call's place among the last good values.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;

use super::context::{Expansion, at};
use crate::model::Passing;
use crate::tokens::bare_expr;

impl Expansion<'_> {
    /// Finds the call's place among the last good values, while all arguments are still at hand.
    pub(super) fn stale_slot(&self) -> Option<TokenStream> {
        let stale = self.stale()?;
        let part = |here: Span, borrowed: TokenStream| {
            let private = self.private_at(here);
            quote_spanned!(here=> #private::key_part(#borrowed).owned())
        };
        // A tuple is taken apart, so that its fields may be references too.
        let scope = match bare_expr(&stale.scope) {
            Expr::Tuple(tuple) => tuple.elems.iter().collect(),
            other => vec![other],
        };
        let scope = scope.into_iter().map(|scope| {
            let (bindings, part) = (self.borrow_bindings_for(scope), part(at(scope), quote!(&(#scope))));
            quote_spanned!(Span::mixed_site()=> let key = { #bindings let scope = #part; (scope, key) };)
        });
        // Nested pairs, since a flat tuple is `Hash` only up to twelve parts.
        let parts = self.function.arguments().filter(|input| !stale.skips(input)).map(|input| {
            let (name, here) = (&input.name, Span::mixed_site().located_at(input.span));
            let part = part(
                here,
                if matches!(input.passing, Passing::Owned) {
                    quote!(&#name)
                } else {
                    quote!(&*#name)
                },
            );
            input.statement(&quote_spanned!(Span::mixed_site()=> let key = (#part, key);))
        });
        let private = self.private();
        Some(quote_spanned! {Span::mixed_site()=>
            #[allow(unused_mut)]
            let mut stale_slot = {
                let key = ();
                #(#parts)*
                #(#scope)*
                #private::stale_slot(instances.fallback.core(), || (), key)
            };
        })
    }

    /// What a retried attempt's `outcome` means for the last good value.
    pub(super) fn withdraw_stale(&self) -> Option<TokenStream> {
        let (private, fallback) = (self.private(), self.fallback()?);
        (fallback.stale.is_some() && fallback.only_unavailable).then(|| {
            quote_spanned!(Span::mixed_site()=> #private::withdraw_if_answered(&mut stale_slot, &outcome);)
        })
    }
}
