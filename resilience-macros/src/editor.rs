//! What rust-analyzer gets in place of the expansion.
//!
//! Its completions ignore hygiene, so it would offer every generated local. Here the body stays as it
//! was written, after a block that gives each of the attributes' arguments a place to be completed in.
//! It reads arguments that are half typed, which the parser would reject.

use std::sync::OnceLock;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use resilience_grammar::{Parameter, Policy, Role};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, ImplItem, ItemFn, ItemImpl, ReturnType, Token, Type};

use crate::model::Failover;
use crate::returned::future_output;
use crate::tokens::{infer_impl_trait, is_punct};
use crate::{gather, parse};

/// A `cfg` in the output would have every build parse both forms, and needs an `allow`.
pub fn is_asking() -> bool {
    static IS_ASKING: OnceLock<bool> = OnceLock::new();
    *IS_ASKING.get_or_init(|| {
        let host = std::env::current_exe().unwrap_or_default();
        host.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rust-analyzer"))
    })
}

/// A block's arguments are completed in its methods, where `self` and the arguments are.
pub fn block(written: &TokenStream, mut block: ItemImpl) -> TokenStream {
    for item in &mut block.items {
        match item {
            ImplItem::Fn(method) if method.sig.receiver().is_some() => {
                gather::inherit(&mut method.attrs, &private(written), written);
            }
            _ => {}
        }
    }
    quote!(#block)
}

pub fn function(written: &TokenStream, item: TokenStream) -> TokenStream {
    let mut header: Vec<_> = item.clone().into_iter().collect();
    let body = match header.pop() {
        Some(TokenTree::Group(body)) if body.delimiter() == Delimiter::Brace => body,
        _ => return item,
    };
    let Ok(function) = syn::parse2::<ItemFn>(quote!(#(#header)* {})) else { return item };
    let split = |input: ParseStream| Ok((Attribute::parse_inner(input)?, input.parse()?));
    let (inner, statements): (_, TokenStream) =
        split.parse2(body.stream()).unwrap_or_else(|_| (Vec::new(), body.stream()));

    let (private, output) = (private(written), output(&function));
    let witness = quote!(<#output as #private::IsResult>::WITNESS);
    let places = attributes(written).map(|(policy, arguments)| places(policy, arguments, &witness));
    let target = target(written);
    // Were a compiler ever taken for the editor, the function must not run unguarded.
    let mut new_body = Group::new(
        Delimiter::Brace,
        quote! {
            #(#inner)*
            #target
            if false {
                #[cfg(not(rust_analyzer))]
                ::core::compile_error!("this expansion is only for rust-analyzer");
                #(#places)*
            }
            #statements
        },
    );
    new_body.set_span(body.span());
    quote!(#(#header)* #new_body)
}

/// Declares the variable that a failover's `as` names.
fn target(written: &TokenStream) -> Option<TokenStream> {
    let (_, arguments) = attributes(written).find(|(policy, _)| *policy == Policy::Failover)?;
    let Failover { over, target, .. } =
        parse::attributes(quote!(failover(#arguments))).ok()?.failover?;
    Some(quote!(let #target = ::core::iter::IntoIterator::into_iter(#over).next().unwrap();))
}

fn private(written: &TokenStream) -> TokenStream {
    let core = attributes(written).find_map(|(_, arguments)| gather::crate_argument(&arguments));
    core.map_or_else(|| quote!(::resilience_core::__private), |core| quote!(#core::__private))
}

fn output(function: &ItemFn) -> Type {
    let ReturnType::Type(_, returned) = &function.sig.output else { return syn::parse_quote!(()) };
    let is_future = function.sig.asyncness.is_none() && crate::returned::mentions_future(returned);
    let output = future_output(returned).filter(|_| is_future);
    infer_impl_trait(output.unwrap_or_else(|| (**returned).clone()))
}

/// Reads `policy(arguments) …`.
fn attributes(written: &TokenStream) -> impl Iterator<Item = (Policy, TokenStream)> {
    let mut tokens = written.clone().into_iter();
    std::iter::from_fn(move || match (tokens.next()?, tokens.next()?) {
        (name, TokenTree::Group(arguments)) => {
            Some((Policy::named(&name.to_string())?, arguments.stream()))
        }
        _ => None,
    })
}

/// The names become fields in a pattern, where the editor offers those that are still missing.
fn places(policy: Policy, arguments: TokenStream, witness: &TokenStream) -> TokenStream {
    let (mut names, mut values) = (TokenStream::new(), TokenStream::new());
    let read = |input: ParseStream| {
        while !input.is_empty() {
            let name = name(input);
            let parameter =
                name.as_ref().and_then(|name| policy.parameter(&name.unraw().to_string()));
            names.extend(name.and_then(|name| field(&name)).map(|field| quote!(#field: _,)));
            input.parse::<Option<Token![=]>>()?;
            values.extend(typed(parameter, &value(input)?, witness));
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(())
    };
    // The editor expands the code with and without a word at the cursor. It needs a field in both.
    let last = arguments.clone().into_iter().last();
    let is_open = last.is_none() || is_punct(last.as_ref(), ',');
    let vacancy = Vec::from_iter(is_open.then(|| quote!(vacancy)));
    let _ = read.parse2(arguments);
    let fields = policy.parameters().iter().filter_map(|parameter| {
        let (field, usage) =
            (field(&Ident::new(parameter.name, Span::call_site()))?, parameter.usage());
        let doc = format!("`{usage}`");
        Some(quote!(#[doc = #doc] #field: (),))
    });
    quote!({
        let _ = |Arguments { #names #(#vacancy: _,)* .. }: Arguments| ();
        struct Arguments { #(#fields)* #(#vacancy: (),)* }
    }
    #values)
}

/// Unless a constant or a path stands there, as in `#[timeout(LIMIT)]`.
fn name(input: ParseStream) -> Option<Ident> {
    let ahead = input.fork();
    let name = Ident::parse_any(&ahead).ok()?;
    let is_value = name.to_string().starts_with(char::is_uppercase) || ahead.peek(Token![::]);
    if is_value { None } else { Ident::parse_any(input).ok() }
}

/// A keyword is a field only in its raw form, which the parser takes too. Some have none.
fn field(name: &Ident) -> Option<Ident> {
    match name.to_string().as_str() {
        word @ ("fn" | "as") => Some(Ident::new_raw(word, name.span())),
        _ => syn::parse2(quote!(#name)).ok(),
    }
}

/// An expression, or else whatever stands before the next comma.
fn value(input: ParseStream) -> syn::Result<TokenStream> {
    let ahead = input.fork();
    let is_whole = ahead.parse::<Expr>().is_ok() && (ahead.is_empty() || ahead.peek(Token![,]));
    let mut tokens = TokenStream::new();
    while let Some((next, _)) = input.cursor().token_tree() {
        if if is_whole { input.cursor() == ahead.cursor() } else { is_punct(Some(&next), ',') } {
            break;
        }
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}

/// A statement in which a closure's parameter has its type.
fn typed(parameter: Option<&Parameter>, value: &TokenStream, witness: &TokenStream) -> TokenStream {
    if value.is_empty() {
        return TokenStream::new();
    }
    let method = parameter.map(|parameter| Ident::new(parameter.name, Span::call_site()));
    match parameter.map(|parameter| parameter.role) {
        Some(Role::Crate | Role::Target) => TokenStream::new(),
        Some(Role::Ignore | Role::FailIf | Role::When | Role::RetryAfter) => {
            quote!(let _ = #witness.#method(&(#value));)
        }
        Some(Role::Error) => quote!(let _ = #witness.error(loop {}, #value);),
        _ => quote_spanned!(Span::call_site()=> let _ = &(#value);),
    }
}
