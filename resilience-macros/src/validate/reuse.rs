//! What the borrow checker would reject in the expansion, said in the user's terms.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Lifetime, Result, TypeReference};

use crate::error::reject;
use crate::model::{Attributes, Function, Input, Passing};
use crate::tokens::{flatten, is_punct};

/// The rules run after the body, which has taken `self` unless that is a shared reference.
pub(super) fn self_in_rules(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(receiver) =
        function.receiver().filter(|input| !matches!(input.passing, Passing::Shared))
    else {
        return Ok(());
    };
    for (name, rule) in attributes.rules.written() {
        if receiver.is_mentioned_in(rule) {
            let message = format!(
                "`{name}` can use `self` only on a `&self` method; decide from its parameter alone"
            );
            return Err(Error::new_spanned(rule, message));
        }
    }
    Ok(())
}

/// The borrow checker rejects a loop that may return a borrow of what it lends mutably again.
pub(super) fn returned_borrow(function: &Function) -> Result<()> {
    /// Each lifetime in a type, with `None` for an elided one.
    struct Lifetimes(Vec<(Option<Lifetime>, Span)>);
    impl VisitMut for Lifetimes {
        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            if reference.lifetime.is_none() {
                self.0.push((None, reference.and_token.span));
            }
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            self.0.push(((lifetime.ident != "_").then(|| lifetime.clone()), lifetime.span()));
        }

        // References in `Fn(&T)` and `fn(&T)` borrow nothing of ours.
        fn visit_parenthesized_generic_arguments_mut(
            &mut self,
            _: &mut syn::ParenthesizedGenericArguments,
        ) {
        }

        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
    }
    let mut returned = Lifetimes(Vec::new());
    returned.visit_type_mut(&mut function.output.clone());

    // `self: Pin<&Self>` counts too.
    let receiver_borrows =
        flatten(&function.item.sig.receiver()).iter().any(|token| is_punct(Some(token), '&'));
    let borrows = |input: &&Input| {
        !matches!(input.passing, Passing::Owned) || (input.is_receiver() && receiver_borrows)
    };
    let elision_source = function.inputs.iter().find(borrows);
    for input in &function.inputs {
        let Passing::Mutable(lent) = &input.passing else { continue };
        let is_borrowed = |lifetime: &Option<Lifetime>| match (lifetime, lent) {
            (Some(returned), Some(lent)) => returned.ident == lent.ident && lent.ident != "static",
            (Some(_), None) => false,
            (None, _) => elision_source.is_some_and(|source| source.index == input.index),
        };
        if let Some(&(_, span)) = returned.0.iter().find(|(lifetime, _)| is_borrowed(lifetime)) {
            let name = &input.name;
            return reject(
                span,
                format!(
                    "`#[retry]` lends `&mut {name}` to each attempt anew, so the result cannot borrow from it; return an owned value"
                ),
            );
        }
    }
    Ok(())
}
