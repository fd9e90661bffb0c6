//! Gathers a function's attributes into one, at the end of its list.
//!
//! Each attribute moves only itself. One that consumed its siblings would have to know them by name,
//! and so would miss a renamed import and steal another crate's `#[retry]`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use resilience_grammar::Policy;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Meta};

use crate::tokens::is_named;

const FINISH: &str = "__resilience_finish";

/// Attributes that must see the finished function: one call is one span, and one test.
const OUTERMOST: [&str; 3] = ["instrument", "test", "main"];

pub fn push(policy: Policy, arguments: &TokenStream, item: TokenStream) -> TokenStream {
    let split =
        |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse::<TokenStream>()?));
    let (mut attributes, rest) = split.parse2(item.clone()).unwrap_or((Vec::new(), item));

    let position = attributes.iter().position(|attribute| is_named(attribute, FINISH));
    let (earlier_path, earlier) = match position.map(|position| attributes.remove(position).meta) {
        Some(Meta::List(list)) => (Some(list.path), list.tokens),
        _ => (None, TokenStream::new()),
    };
    let finish = Ident::new(FINISH, Span::call_site());
    let path = match (crate_argument(arguments), earlier_path) {
        (Some(core), _) => quote!(#core::__private::#finish),
        (None, Some(path)) => quote!(#path),
        (None, None) => quote!(::resilience_core::__private::#finish),
    };
    let (outermost, others): (Vec<_>, Vec<_>) = attributes
        .into_iter()
        .partition(|attribute| OUTERMOST.iter().any(|name| is_named(attribute, name)));

    let policy = Ident::new(policy.name(), Span::call_site());
    quote! {
        #(#others)*
        #[#path(#earlier #policy(#arguments))]
        #(#outermost)*
        #rest
    }
}

/// The path in `crate = path`. Anything else there is left for the parser to report.
fn crate_argument(arguments: &TokenStream) -> Option<syn::Path> {
    let tokens: Vec<_> = arguments.clone().into_iter().collect();
    tokens
        .split(|token| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ','))
        .find_map(|argument| match argument {
            [TokenTree::Ident(name), TokenTree::Punct(equals), path @ ..]
                if name == "crate" && equals.as_char() == '=' =>
            {
                syn::Path::parse_mod_style.parse2(path.iter().cloned().collect()).ok()
            }
            _ => None,
        })
}
