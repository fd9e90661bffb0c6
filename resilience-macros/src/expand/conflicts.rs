//! Turns disagreements between attributes anywhere in a crate into compile errors.
//!
//! A macro sees one function, and state kept between its runs would break incremental builds. But
//! the compiler compares all `extern` declarations of one symbol. So each claim about a name is
//! declared as a function that is never called: the symbol says what the claim is about, and the
//! parameter types say what is claimed.

use proc_macro2::{Ident, Literal as Token, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use resilience_grammar::Policy;

use super::context::private;
use crate::model::{Attribute, Attributes, Literal};

pub(super) fn conflicts(attributes: &Attributes) -> Option<TokenStream> {
    let claims: TokenStream =
        attributes.written.iter().filter_map(|it| claims(attributes, it)).collect();
    (!claims.is_empty()).then(|| quote!(#[deny(clashing_extern_declarations)] { #claims }))
}

fn claims(attributes: &Attributes, attribute: &Attribute) -> Option<TokenStream> {
    let name = attribute.literal_name()?;
    let private = private();
    let marker = |marker: &str| {
        let marker = format_ident!("{marker}");
        vec![quote!(#private::markers::#marker)]
    };
    let mut claims = TokenStream::new();
    // The lint skips code from macros, so each `fn` has a span of the user's. The underscore
    // keeps it from being dead code.
    let mut claim = |span: Span, advice: &str, types: Vec<TokenStream>| {
        let symbol = format!("{} {:?} ({advice})", attribute.policy.name(), name.value());
        let function = Ident::new("_this_attribute", span);
        let function = quote_spanned!(span=> #[link_name = #symbol] fn #function(#(_: #types),*););
        claims.extend(quote!({ extern "C" { #function } }));
    };

    // A block makes the claims that hold for all of its methods.
    let is_own = !attribute.is_inherited();
    let settings: Option<Vec<_>> = (attribute.settings.iter().filter(|it| !it.is_computed))
        .map(|setting| {
            Some(setting_type(attribute.policy, setting.parameter.name, setting.literal?))
        })
        .collect();
    if let Some(settings) = settings.filter(|settings| is_own && !settings.is_empty()) {
        claim(
            name.span(),
            "write its settings in one place, and only its name elsewhere",
            settings,
        );
    }
    if is_own && attribute.policy.takes_key() {
        let has_key = marker(match attribute.key {
            Some(_) if attribute.computed().next().is_some() => "has_a_key_and_computes_its_limit",
            Some(_) => "has_a_key",
            None => "has_no_key",
        });
        let computing = (attribute.policy.required())
            .map(|limit| format!("; compute `{}` in every use, or in none", limit.name));
        let advice = format!("give every use a key, or none{}", computing.unwrap_or_default());
        claim(name.span(), &advice, has_key);
    }
    if is_own && attribute.policy == Policy::Bulkhead {
        let is_fair = marker(if attribute.fair.is_some() { "has_fair" } else { "has_no_fair" });
        claim(name.span(), "give every use `fair`, or none", is_fair);
    }
    if attribute.policy == Policy::CircuitBreaker {
        const NO_FAKES: &str = "critical: its only fallback may be `error = …`";
        const NO_REPEATS: &str = "critical: a retry must say `idempotent`";
        const NO_HEDGES: &str = "critical: it cannot be hedged";
        if let Some(critical) = attribute.critical.filter(|_| is_own) {
            claim(critical, NO_FAKES, marker("is_critical"));
            claim(critical, NO_REPEATS, marker("is_critical"));
            claim(critical, NO_HEDGES, marker("is_critical"));
        }
        if attributes.has(Policy::Hedge) {
            claim(name.span(), NO_HEDGES, marker("is_hedged"));
        }
        if let Some(form) = attributes.fakes_success() {
            claim(form, NO_FAKES, marker("has_a_fallback_that_could_fake_success"));
        }
        let has_own_retry =
            attributes.get(Policy::Retry).is_some_and(|retry| !retry.is_inherited());
        if let Some(retry) = attributes.runs_twice().filter(|_| is_own || has_own_retry) {
            let span = retry.first_argument.unwrap_or(name.span());
            claim(span, NO_REPEATS, marker("retries_without_idempotent"));
        }
    }
    Some(claims)
}

/// A type such as `window<10>` or `cooldown<30, seconds>`; equal values give the same one.
fn setting_type(policy: Policy, setting: &str, value: Literal) -> TokenStream {
    let (amount, unit) = match value {
        Literal::Number(number) => (number.into(), None),
        Literal::Decimal(number) => (number.to_bits().into(), Some("decimal_bits")),
        Literal::On => (1, None),
        Literal::Word(word) => (0, Some(word.as_str())),
        Literal::Duration(time) if time.subsec_nanos() == 0 => {
            (time.as_secs().into(), Some("seconds"))
        }
        Literal::Duration(time) if time.subsec_nanos() % 1_000_000 == 0 => {
            (time.as_millis(), Some("millis"))
        }
        Literal::Duration(time) => (time.as_nanos(), Some("nanos")),
    };
    let private = private();
    let (policy, setting) = (format_ident!("{}", policy.name()), format_ident!("{setting}"));
    let (amount, unit) =
        (Token::u128_unsuffixed(amount), unit.map(|unit| format_ident!("{unit}")).into_iter());
    quote!(#private::names::#policy::#setting<#amount #(, #private::markers::#unit)*>)
}
