//! Gathers a function's attributes into one, at the end of its list.
//!
//! Each attribute moves only itself. One that consumed its siblings would have to know them by name,
//! and so would miss a renamed import and steal another crate's `#[retry]`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;
use resilience_grammar::Policy;
use syn::parse::{ParseStream, Parser};
use syn::{AttrStyle, Attribute, MacroDelimiter, Meta, MetaList, parse_quote};

use crate::tokens::is_named;

const FINISH: &str = "__resilience_finish";

/// Attributes that must see the finished function: one call is one span, and one test.
const OUTERMOST: [&str; 3] = ["instrument", "test", "main"];

/// The arguments of the finishing attribute: `impl(…) policy(arguments) policy(arguments) …`.
pub struct Gathered {
    /// What is in the `impl(…)`, which a block gives to its methods.
    pub inherited: Option<TokenStream>,
    pub own: TokenStream,
}

impl Gathered {
    pub fn split(tokens: TokenStream) -> Self {
        let mut rest = tokens.clone().into_iter();
        match (rest.next(), rest.next()) {
            (Some(TokenTree::Ident(word)), Some(TokenTree::Group(block))) if word == "impl" => {
                Self { inherited: Some(block.stream()), own: rest.collect() }
            }
            _ => Self { inherited: None, own: tokens },
        }
    }
}

pub fn push(policy: Policy, arguments: &TokenStream, item: TokenStream) -> TokenStream {
    let (mut attributes, rest) = split_attributes(item);
    let (earlier_path, earlier) = take_finish(&mut attributes).unzip();
    let finish = Ident::new(FINISH, Span::call_site());
    let path = match (crate_argument(arguments), earlier_path) {
        (Some(core), _) => parse_quote!(#core::__private::#finish),
        (None, Some(path)) => path,
        (None, None) => parse_quote!(::resilience_core::__private::#finish),
    };
    let policy = Ident::new(policy.name(), Span::call_site());
    put_finish(&mut attributes, path, quote!(#earlier #policy(#arguments)));
    quote!(#(#attributes)* #rest)
}

/// Gives a member of a block a finishing attribute, to which its own then add themselves.
pub fn inherit(attributes: &mut Vec<Attribute>, private: &TokenStream, block: &TokenStream) {
    let finish = Ident::new(FINISH, Span::call_site());
    put_finish(attributes, parse_quote!(#private::#finish), quote!(impl(#block)));
}

/// `#[unguarded]` takes that back.
pub fn disinherit(arguments: &TokenStream, item: TokenStream) -> TokenStream {
    let error = (!arguments.is_empty()).then(|| {
        let message = "`#[unguarded]` takes no arguments, and lifts all of the block's attributes; \
                       write those that should stay on this method";
        syn::Error::new_spanned(arguments, message).into_compile_error()
    });
    let (mut attributes, rest) = split_attributes(item);
    if let Some((path, gathered)) = take_finish(&mut attributes) {
        let own = Gathered::split(gathered).own;
        if !own.is_empty() {
            put_finish(&mut attributes, path, own);
        }
    }
    quote!(#error #(#attributes)* #rest)
}

fn split_attributes(item: TokenStream) -> (Vec<Attribute>, TokenStream) {
    let split = |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse()?));
    split.parse2(item.clone()).unwrap_or((Vec::new(), item))
}

fn take_finish(attributes: &mut Vec<Attribute>) -> Option<(syn::Path, TokenStream)> {
    let position = attributes.iter().position(|attribute| is_named(attribute, FINISH))?;
    let Meta::List(finish) = attributes.remove(position).meta else { return None };
    Some((finish.path, finish.tokens))
}

fn put_finish(attributes: &mut Vec<Attribute>, path: syn::Path, gathered: TokenStream) {
    let (pound_token, bracket_token, parentheses) = Default::default();
    let delimiter = MacroDelimiter::Paren(parentheses);
    let meta = Meta::List(MetaList { path, delimiter, tokens: gathered });
    attributes.push(Attribute { pound_token, style: AttrStyle::Outer, bracket_token, meta });
    attributes.sort_by_key(|attribute| OUTERMOST.iter().any(|name| is_named(attribute, name)));
}

/// The path in `crate = path`. Anything else there is left for the parser to report.
pub fn crate_argument(arguments: &TokenStream) -> Option<syn::Path> {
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
