//! Hands the call over to the stream in `result`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use resilience_grammar::Policy;
use syn::spanned::Spanned;
use syn::{Type, TypeParamBound};

use super::context::{Expansion, at};
use crate::returned::has_impl_trait;
use crate::tokens::{associated_type, bare_type, infer_impl_trait, locate};

impl Expansion<'_> {
    pub(super) fn hand_over_to_stream(&self) -> Option<TokenStream> {
        if !self.attributes.is_streaming() {
            return None;
        }
        let (private, rules) = (self.private(), &self.attributes.rules);
        let value = self.function.value().unwrap_or(&self.function.output);
        let way = if has_impl_trait(value) { quote!(Opaque<_>) } else { quote!(Same) };
        // A body such as `stream.map(Ok)` leaves the items' type to the signature.
        let item = associated_type(value, "Item");
        let item =
            item.map_or_else(|| quote!(_), |item| infer_impl_trait(item).into_token_stream());
        let base =
            rules.base.as_ref().map_or_else(|| quote!(#private::Plain), |base| quote!(#base));
        let ignore = match &rules.ignore {
            Some(rule) => quote_spanned!(at(rule)=> witness.lasting_ignore(#rule)),
            None => quote!(#private::Unset),
        };
        let timeout = (self.has(Policy::Timeout))
            .then(|| quote!(.with_timeout(#private::CutShort::cut_short)));
        // The timer in a guarded stream is pinned.
        let unpin = promises_unpin(value).then(|| quote!(.map(#private::Box::pin)));
        let guard = quote_spanned! {Span::mixed_site()=>
            let types = #private::PhantomData::<(#private::#way, #item)>;
            let (handover, items) = #private::handover(types, &result, &call, &rules);
            let reader = items.pick(rules) #timeout;
            let describe = #private::item_describer(&reader).pick_for_items();
            let reader = reader.described_by(describe);
            handover.complete(result, (call, reader)) #unpin
        };
        let guard = locate(guard, value.span());
        Some(quote_spanned! {Span::mixed_site()=>
            let result = {
                use #private::ByRules as _;
                let rules = (#base, #ignore);
                #guard
            };
        })
    }
}

fn promises_unpin(value: &Type) -> bool {
    let Type::ImplTrait(opaque) = bare_type(value) else { return false };
    opaque.bounds.iter().any(|bound| {
        matches!(bound, TypeParamBound::Trait(bound)
            if bound.path.segments.last().is_some_and(|last| last.ident == "Unpin"))
    })
}
