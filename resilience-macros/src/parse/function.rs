//! The annotated item.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, Pat, PatIdent, ReceiverKind, Result, ReturnType, Type};

use super::captures;
use crate::error::reject;
use crate::model::{Attributes, Function, Input, Passing, Reach, Running, last_async_block};
use crate::returned::{future_output, mentions_future};
use crate::tokens::{bare_type, is_marked_unused, mentions, variables};

pub fn item(tokens: TokenStream, attributes: &Attributes) -> Result<ItemFn> {
    let Some(attribute) = attributes.written.first() else { return syn::parse2(tokens) };
    let name = attribute.policy.name();
    syn::parse2(tokens.clone()).map_err(|error| {
        if let Ok(declaration) = syn::parse2::<syn::ForeignItemFn>(tokens.clone()) {
            let message =
                format!("`#[{name}]` needs a body to guard; put it on the method in the `impl`");
            Error::new(declaration.semi_token.span, message)
        } else if tokens
            .into_iter()
            .any(|token| matches!(token, TokenTree::Ident(word) if word == "fn"))
        {
            error
        } else {
            Error::new(
                attribute.span,
                format!("`#[{name}]` goes on a function or an `impl` block; move it there"),
            )
        }
    })
}

pub fn function(mut item: ItemFn, attributes: &Attributes) -> Result<Function> {
    let (running, output) = running_and_output(&mut item, attributes)?;
    let mut inputs: Vec<_> = item
        .sig
        .inputs
        .iter()
        .enumerate()
        .map(|(index, input)| self::input(index, input))
        .collect();
    hide_unused(&mut inputs, &item, attributes);
    let locals = match running {
        Running::Future => captures::trace(&mut item, &mut inputs)?,
        Running::Async | Running::Blocking => Vec::new(),
    };
    Ok(Function { item, output, inputs, locals, running })
}

fn running_and_output(item: &mut ItemFn, attributes: &Attributes) -> Result<(Running, Type)> {
    let returned = match &item.sig.output {
        ReturnType::Type(_, returned) => Some(&**returned),
        ReturnType::Default => None,
    };
    if item.sig.asyncness.is_some() || attributes.blocking.is_some() {
        let Some(output) = returned else {
            let message = "a guarded function must return a `Result`, so that a refused call has an \
                           error to return; add `-> Result<(), E>`";
            return reject(item.sig.ident.span(), message);
        };
        let running =
            if attributes.blocking.is_some() { Running::Blocking } else { Running::Async };
        return Ok((running, output.clone()));
    }

    let name = attributes.written.first().map_or("", |attribute| attribute.policy.name());
    let problem = match (returned, last_async_block(&mut item.block)) {
        (Some(future), Some(_)) => match future_output(future) {
            Some(output) if is_from_async_trait(item) => return Ok((Running::Async, output)),
            Some(output) => return Ok((Running::Future, output)),
            None => "needs to see the future's output; write `impl Future<Output = Result<T, E>>`",
        },
        (Some(future), None) if mentions_future(future) => {
            "guards the `async` block that a function ends in, and this has none; end it in \
             `async move { … }` or `Box::pin(async move { … })`, with the work inside"
        }
        _ => {
            "needs an `async fn`; add `async`, or the flag `blocking` if its waits may block the thread"
        }
    };
    reject(item.sig.fn_token.span, format!("`#[{name}]` {problem}"))
}

fn is_from_async_trait(item: &ItemFn) -> bool {
    let mut lifetimes = item.sig.generics.lifetimes();
    item.block.stmts.len() == 1 && lifetimes.any(|it| it.lifetime.ident == "async_trait")
}

/// Clippy objects to any use of the user's `_name`. So outside the body it gets our hygiene, unless
/// the user's own code there uses it.
fn hide_unused(inputs: &mut [Input], item: &ItemFn, attributes: &Attributes) {
    for index in 0..inputs.len() {
        let name = &inputs[index].name;
        if !is_marked_unused(name) {
            continue;
        }
        let rules = attributes.written_rules().map(|(_, rule)| rule);
        let is_used = attributes.exprs_over_inputs().chain(rules).any(|expr| mentions(expr, name))
            || item.attrs.iter().filter_map(span_fields).any(|fields| mentions(&fields, name));
        // `macro_rules!` can repeat a spelling, which only hygiene tells apart.
        if !is_used && inputs.iter().filter(|input| input.name == *name).count() == 1 {
            let hidden = name.span().resolved_at(Span::mixed_site());
            inputs[index].name.set_span(hidden);
        }
    }
}

/// What is in the `fields(…)` of an `#[instrument]`.
fn span_fields(attribute: &syn::Attribute) -> Option<TokenTree> {
    let mut tokens = attribute.meta.require_list().ok()?.tokens.clone().into_iter();
    tokens.find(|token| matches!(token, TokenTree::Ident(word) if word == "fields"))?;
    tokens.next()
}

fn input(index: usize, input: &FnArg) -> Input {
    match input {
        FnArg::Receiver(receiver) => {
            let name = Ident::new("self", receiver.self_token.span);
            Input {
                index,
                attributes: receiver.attrs.clone(),
                bindings: vec![name.clone()],
                span: name.span(),
                name,
                reach: Reach::Body,
                mutability: receiver.mutability,
                pattern: None,
                passing: match &receiver.kind {
                    ReceiverKind::Reference(_, lifetime, Some(_)) => {
                        Passing::Mutable(lifetime.clone())
                    }
                    ReceiverKind::Reference(..) => Passing::Shared,
                    ReceiverKind::Typed(_, ty) => passing(ty),
                    _ => Passing::Owned,
                },
            }
        }
        FnArg::Typed(typed) => {
            let (name, mutability, pattern) = match &*typed.pat {
                Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, mutability, .. }) => {
                    (ident.clone(), *mutability, None)
                }
                pattern => (
                    format_ident!("argument{index}", span = Span::mixed_site()),
                    None,
                    Some(pattern.clone()),
                ),
            };
            Input {
                index,
                attributes: typed.attrs.clone(),
                name,
                mutability,
                pattern,
                bindings: variables(&typed.pat).into_iter().map(|(name, _)| name).collect(),
                reach: Reach::Body,
                passing: passing(&typed.ty),
                span: typed.pat.span(),
            }
        }
    }
}

fn passing(ty: &Type) -> Passing {
    match bare_type(ty) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            Passing::Mutable(reference.lifetime.clone())
        }
        Type::Reference(_) => Passing::Shared,
        _ => Passing::Owned,
    }
}
