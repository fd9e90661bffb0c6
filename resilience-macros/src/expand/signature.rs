//! Moves `mut` and patterns from the signature into the body, so that each argument has one variable
//! that holds all of it. Callers see no change.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, FnArg, Meta, Pat, PatIdent, Token};

use crate::model::{Function, Input, Passing};
use crate::tokens::is_named;

/// Gives the statements that must open the body.
pub(super) fn rewrite(function: &mut Function) -> TokenStream {
    let returns_future = function.returns_future();
    let mut instrument =
        function.item.attrs.iter_mut().find(|attribute| is_named(attribute, "instrument"));
    let mut rebuilt = TokenStream::new();
    for (parameter, input) in function.item.sig.inputs.iter_mut().zip(&function.inputs) {
        let FnArg::Typed(parameter) = parameter else { continue };
        // Its statements use the arguments, so these stay as they are where they can.
        if returns_future && !input.is_bound_anew() {
            continue;
        }
        // Lint levels move with the variable.
        parameter.attrs.retain(|attribute| attribute.path().is_ident("cfg"));
        let name = &input.name;
        let mut pattern = Pat::Verbatim(quote!(#name));
        // `#[instrument]` knows arguments by the variables in the signature, so there a pattern stays
        // if the value can be put together again from its parts.
        if let (Some(written), Some(instrument)) = (&input.pattern, instrument.as_deref_mut()) {
            if matches!(input.passing, Passing::Owned) && is_also_an_expression(written) {
                pattern = immutable(written);
                rebuilt.extend(input.statement(&quote!(let #name = #pattern;)));
            } else {
                skip_in_span(instrument, input);
            }
        }
        *parameter.pat = pattern;
    }
    rebuilt
}

/// For a `self` that waits in a slot: the body changes a stand-in, unless it is assigned anew.
pub(super) fn set_receiver_mutability(function: &mut Function, is_mutable: bool) {
    let returns_future = function.returns_future();
    if let Some(FnArg::Receiver(receiver)) = function.item.sig.inputs.first_mut() {
        let written = receiver.mutability.filter(|_| returns_future);
        receiver.mutability = written.or(is_mutable.then(Default::default));
    }
}

/// The pattern without `mut` and `ref` on its variables.
pub(super) fn immutable(pattern: &Pat) -> Pat {
    struct Immutable;
    impl VisitMut for Immutable {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            (binding.mutability, binding.by_ref) = (None, None);
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }
    let mut pattern = pattern.clone();
    Immutable.visit_pat_mut(&mut pattern);
    pattern
}

fn is_also_an_expression(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(binding) => binding.by_ref.is_none() && binding.subpat.is_none(),
        Pat::Tuple(tuple) => tuple.elems.iter().all(is_also_an_expression),
        Pat::TupleStruct(tuple) => tuple.elems.iter().all(is_also_an_expression),
        Pat::Struct(fields) => {
            fields.rest.is_none()
                && fields.fields.iter().all(|field| is_also_an_expression(&field.pat))
        }
        _ => false,
    }
}

/// Has `#[instrument]` skip the variable made up for `input`, in place of those of its pattern.
fn skip_in_span(instrument: &mut Attribute, input: &Input) {
    let tokens: Vec<_> = match &instrument.meta {
        Meta::List(list) => list.tokens.clone().into_iter().collect(),
        _ => Vec::new(),
    };
    let mut skipped = vec![input.name.clone()];
    let mut others = Vec::new();
    for argument in tokens.split(|token| crate::tokens::is_punct(Some(token), ',')) {
        match argument {
            [] => {}
            [TokenTree::Ident(word)] if word == "skip_all" => return,
            [TokenTree::Ident(word), TokenTree::Group(names)] if word == "skip" => {
                let list = |names: ParseStream| names.parse_terminated(Ident::parse_any, Token![,]);
                let names = list.parse2(names.stream()).into_iter().flatten();
                skipped.extend(names.filter(|name| !input.bindings.contains(name)));
            }
            other => others.push(quote!(#(#other)*)),
        }
    }
    let path = instrument.path();
    *instrument = syn::parse_quote!(#[#path(#(#others,)* skip(#(#skipped),*))]);
}
