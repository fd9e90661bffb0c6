//! The call's place among the last good values.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use resilience_grammar::Policy;
use syn::Expr;

use super::context::{Expansion, at};
use crate::model::{Passing, Reach};
use crate::tokens::bare_expr;

impl Expansion<'_> {
    /// Finds the call's place among the last good values, while all arguments are still at hand.
    pub(super) fn stale_slot(&self) -> Option<TokenStream> {
        let stale = self.stale()?;
        let scope = self.scope(&stale.scope);
        // Nested pairs, since a flat tuple is `Hash` only up to twelve parts.
        let keyed = || self.function.arguments().filter(|input| !stale.skips(input));
        let parts = keyed().map(|input| {
            let (name, here) = (&input.name, Span::mixed_site().located_at(input.span));
            let part = self.key_part(
                here,
                &if matches!(input.passing, Passing::Owned) {
                    quote!(&#name)
                } else {
                    quote!(&*#name)
                },
            );
            input.statement(&quote_spanned!(Span::mixed_site()=> let key = (#part, key);))
        });
        let mut key = quote_spanned!(Span::mixed_site()=> { let key = (); #(#parts)* key });
        if keyed().any(|input| input.reach != Reach::Body) {
            key = self.early(&key);
        }
        let private = self.private();
        Some(quote_spanned! {Span::mixed_site()=>
            let stale_slot = {
                let key = #key;
                let scope = #scope;
                #private::stale_slot(&instances.fallback, || (), scope, key)
            };
        })
    }

    /// The scope, as `forget` takes it. A tuple is taken apart, so that its fields may be references.
    fn scope(&self, scope: &Expr) -> TokenStream {
        /// The most fields of a tuple that is `Hash`.
        const WIDEST: usize = 12;
        let scope = bare_expr(scope);
        let Expr::Tuple(tuple) = scope else {
            let bindings = self.borrow_bindings_for(scope);
            let part = self.key_part(at(scope), &quote!(&(#scope)));
            let part = quote_spanned!(Span::mixed_site()=> { #bindings let scope = #part; scope });
            return if self.is_needed_early(scope) { self.early(&part) } else { part };
        };
        let mut fields: Vec<_> = tuple.elems.iter().map(|field| self.scope(field)).collect();
        while fields.len() > WIDEST {
            let last = fields.split_off(fields.len() - WIDEST);
            fields.push(quote!((#(#last,)*)));
        }
        quote!((#(#fields,)*))
    }

    fn key_part(&self, here: Span, borrowed: &TokenStream) -> TokenStream {
        let private = self.private_at(here);
        quote_spanned!(here=> #private::key_part(#borrowed).owned())
    }

    /// A statement before the body, and one for its start, which give the attempt its place in time.
    pub(super) fn stamp_stale(&self) -> (Option<TokenStream>, Option<TokenStream>) {
        let statements = |_| {
            let lend = quote_spanned!(Span::mixed_site()=> let stale_slot = &stale_slot;);
            (lend, quote_spanned!(Span::mixed_site()=> stale_slot.start_attempt();))
        };
        // A hedge stamps its bodies from outside.
        self.stale().filter(|_| !self.has(Policy::Hedge)).map(statements).unzip()
    }
}
