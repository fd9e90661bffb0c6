//! What classifies each attempt's result.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use resilience_grammar::Policy;
use syn::spanned::Spanned;
use syn::{Expr, Type};

use super::context::{Expansion, at};
use crate::model::Rules;
use crate::tokens::{bare_type, flatten, locate};

impl Expansion<'_> {
    pub(super) fn rules(&self) -> TokenStream {
        self.attributes.settles().fold(self.amended_rules(), |rules, (position, settle)| {
            let typed = quote_spanned!(self.around(settle)=> settle(#rules, #position, &(#settle)));
            quote_spanned!(at(settle)=> witness.#typed)
        })
    }

    /// Functions that write no rule share one type, and so the code that takes it.
    fn amended_rules(&self) -> TokenStream {
        let (private, base) = (self.private(), self.base_rules());
        let Rules { ignore, fail_if, when, retry_after, .. } = &self.attributes.rules;
        let parts = [
            ("ignore", ignore),
            ("fail_if", fail_if),
            ("when", when),
            ("retry_after", retry_after),
        ];
        if parts.iter().all(|(_, rule)| rule.is_none()) {
            return base;
        }
        let part = |(name, rule): (&str, &Option<Expr>)| {
            let name = Ident::new(name, Span::mixed_site());
            match rule {
                Some(rule) => {
                    let method = Ident::new(&name.to_string(), self.around(rule));
                    let typed = quote_spanned!(self.around(rule)=> #method(&(#rule)));
                    quote_spanned!(at(rule)=> #name: witness.#typed)
                }
                None => quote!(#name: #private::Unset),
            }
        };
        let parts = parts.map(part);
        quote!(#private::Amended { base: #base, #(#parts),* })
    }

    /// Two arguments that write the failure that a fallback answers. They leave out rules that need one of
    /// the function's arguments, as the fallback may have taken that.
    pub(super) fn cause_text(&self) -> TokenStream {
        let (private, inputs) = (self.private(), &self.function.inputs);
        let base = self.attributes.rules.base.as_ref();
        let base = base.filter(|base| !inputs.iter().any(|input| input.is_mentioned_in(base)));
        let of_value = base.map(|base| self.fitted(base)).map_or_else(
            || quote!(#private::None),
            |rules| quote_spanned!(Span::mixed_site()=> #private::Some(&|value| witness.describe_value(&#rules, value))),
        );
        quote_spanned!(Span::mixed_site()=> describe, #of_value)
    }

    /// The written `rules`, fitted to the function's result.
    fn fitted(&self, base: &Expr) -> TokenStream {
        let site = quote_spanned!(Span::mixed_site()=> &__RESILIENCE_SITE);
        let fitted = quote_spanned!(self.around(base)=> rules(&(#base), #site));
        quote_spanned!(at(base)=> witness.#fitted.pick())
    }

    fn base_rules(&self) -> TokenStream {
        let (private, rules) = (self.private(), &self.attributes.rules);
        let base =
            rules.base.as_ref().map_or_else(|| quote!(#private::Plain), |base| self.fitted(base));
        if rules.fail_if.is_some()
            || !self.has(Policy::CircuitBreaker) && !self.attributes.repeats()
        {
            return base;
        }
        // If that is no `Result` at all, its unknown value would be taken for a response.
        if !flatten(&self.output).iter().any(|token| token.to_string().ends_with("Result")) {
            return base;
        }
        // Without the feature for its crate, only its spelling gives a response away.
        let kind = if self.function.value().is_some_and(is_spelt_as_response) {
            quote!(#private::IsResponse)
        } else {
            quote_spanned!(Span::mixed_site()=> witness.value_kind)
        };
        let place = self.function.value().unwrap_or(&self.output).span();
        let check = locate(quote!(sufficient), place);
        let base = if rules.base.is_some() { base } else { locate(base, place) };
        quote!(#kind.#check(#base))
    }
}

fn is_spelt_as_response(value: &Type) -> bool {
    let Type::Path(value) = bare_type(value) else { return false };
    let segments = &value.path.segments;
    let is_in = |crates: &[&str]| crates.iter().any(|name| segments[0].ident == name);
    segments.last().is_some_and(|last| {
        // No feature knows actix-web's type, and its name is telling enough without a path.
        last.ident == "HttpResponse" && (segments.len() == 1 || is_in(&["actix_web"]))
            || last.ident == "Response" && is_in(&["reqwest", "hyper", "http", "axum"])
    })
}
