//! The annotated item.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, FnArg, ItemFn, Pat, PatIdent, ReceiverKind, Result, ReturnType, Type};

use crate::model::{Attributes, Function, Input, Passing, async_body};
use crate::tokens::{associated_type, bare_type, is_marked_unused, mentions};

pub fn function(tokens: TokenStream, attributes: &Attributes) -> Result<Function> {
    let attribute = &attributes.written[0];
    let name = attribute.policy.name();
    let mut item: ItemFn = syn::parse2(tokens.clone()).map_err(|error| {
        if let Ok(declaration) = syn::parse2::<syn::ForeignItemFn>(tokens.clone()) {
            let message =
                format!("`#[{name}]` needs a body to protect; put it on the method in the `impl`");
            Error::new(declaration.semi_token.span, message)
        } else if tokens
            .into_iter()
            .any(|token| matches!(token, TokenTree::Ident(word) if word == "fn"))
        {
            error
        } else {
            Error::new(
                attribute.span,
                format!("`#[{name}]` goes on an `async fn`; move it to each function"),
            )
        }
    })?;

    let output = match &item.sig.output {
        ReturnType::Type(_, output) => Some((**output).clone()),
        ReturnType::Default => None,
    };
    let output = if item.sig.asyncness.is_some() || attributes.blocking.is_some() {
        output.ok_or_else(|| {
            let message = "a protected function must return a `Result`, so that a refused call has an \
                           error to return; add `-> Result<(), E>`";
            Error::new(item.sig.ident.span(), message)
        })?
    } else {
        output.and_then(|future| associated_type(&future, "Output")).filter(|_| async_body(&mut item).is_some()).ok_or_else(|| {
            let message = format!(
                "`#[{name}]` needs an `async fn`; add `async`, or the flag `blocking` if its waits may block the thread"
            );
            Error::new(item.sig.fn_token.span, message)
        })?
    };
    let mut inputs: Vec<_> = item
        .sig
        .inputs
        .iter()
        .enumerate()
        .map(|(index, input)| self::input(index, input))
        .collect();
    hide_unused(&mut inputs, &item, attributes);
    Ok(Function { item, output, inputs, is_blocking: attributes.blocking.is_some() })
}

/// Clippy objects to any use of the user's `_name`. So outside the body it gets our hygiene, unless
/// the user's own code there uses it.
fn hide_unused(inputs: &mut [Input], item: &ItemFn, attributes: &Attributes) {
    for index in 0..inputs.len() {
        let name = &inputs[index].name;
        if !is_marked_unused(name) {
            continue;
        }
        let rules = attributes.rules.written().map(|(_, rule)| rule);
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
                bindings: bindings((*typed.pat).clone()),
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

fn bindings(mut pattern: Pat) -> Vec<Ident> {
    struct Bindings(Vec<Ident>);
    impl VisitMut for Bindings {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            self.0.push(binding.ident.clone());
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }
    let mut bindings = Bindings(Vec::new());
    bindings.visit_pat_mut(&mut pattern);
    bindings.0
}
