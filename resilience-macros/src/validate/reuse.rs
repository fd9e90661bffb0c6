//! Which arguments a retry, a rule or a fallback can use again. Most of it the borrow checker would
//! reject in the expansion, and is said here in the user's terms.

use proc_macro2::Span;
use resilience_grammar::Policy;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, FnArg, GenericArgument, Lifetime, Result, Type, TypeReference};

use crate::error::reject;
use crate::model::{Attributes, Function, Input, Passing, Reach};
use crate::returned::{generic_arguments, last_segment};
use crate::tokens::{bare_type, flatten, is_punct};

/// The rules run after the body, which has taken `self` unless that is a shared reference. So does an
/// `error` beside a function or a value.
pub(super) fn self_in_rules(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(receiver) =
        function.receiver().filter(|input| !matches!(input.passing, Passing::Shared))
    else {
        return Ok(());
    };
    let last_resort = attributes.fallback.as_ref().and_then(|it| it.last_resort.as_ref());
    for (name, rule) in attributes.written_rules().chain(last_resort.map(|error| ("error", error)))
    {
        if receiver.is_mentioned_in(rule) {
            let message = format!(
                "`{name}` can use `self` only on a `&self` method; decide from its parameter alone"
            );
            return Err(Error::new_spanned(rule, message));
        }
    }
    Ok(())
}

/// The rules run in the returned future, where a shadowed argument's name means something else.
pub(super) fn shadowed_in_rules(attributes: &Attributes, function: &Function) -> Result<()> {
    for input in function.inputs.iter().filter(|input| input.reach == Reach::Shadowed) {
        if let Some((name, rule)) =
            attributes.written_rules().find(|(_, it)| input.is_mentioned_in(it))
        {
            let message = format!(
                "`{name}` runs after a statement that shadows `{}`; give that variable another name",
                input.name
            );
            return Err(Error::new_spanned(rule, message));
        }
    }
    Ok(())
}

/// A failed statement aborts a transaction, so no later attempt inside it can succeed.
pub(super) fn transaction(function: &Function) -> Result<()> {
    let is_transaction = |reference: &TypeReference| {
        let name =
            last_segment(&reference.elem).map(|last| last.ident.to_string()).unwrap_or_default();
        // A database's borrows its connection, which tells it from a payment.
        let borrows =
            generic_arguments(&reference.elem).any(|it| matches!(it, GenericArgument::Lifetime(_)));
        name.ends_with("Transaction") && borrows
            || name == "Transaction" && reference.mutability.is_some()
    };
    for parameter in &function.item.sig.inputs {
        let FnArg::Typed(parameter) = parameter else { continue };
        if matches!(bare_type(&parameter.ty), Type::Reference(reference) if is_transaction(reference))
        {
            return Err(Error::new_spanned(
                &parameter.ty,
                "`#[retry]` would run again inside a transaction that the failure has aborted; retry the \
                 whole transaction, with the attribute on the function that begins and commits it (if \
                 this is no database's, name its type through an alias)",
            ));
        }
    }
    Ok(())
}

/// The borrow checker rejects a loop that may return a borrow of what it lends mutably again.
pub(super) fn returned_borrow(function: &Function, policy: Policy) -> Result<()> {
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

        // The lifetimes in `<F as Future>::Output` are the future's.
        fn visit_qself_mut(&mut self, _: &mut syn::QSelf) {}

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
    for input in function.inputs.iter().filter(|input| input.is_captured()) {
        let Passing::Mutable(lent) = &input.passing else { continue };
        let is_borrowed = |lifetime: &Option<Lifetime>| match (lifetime, lent) {
            (Some(returned), Some(lent)) => returned.ident == lent.ident && lent.ident != "static",
            (Some(_), None) => false,
            (None, _) => elision_source.is_some_and(|source| source.index == input.index),
        };
        if let Some(&(_, span)) = returned.0.iter().find(|(lifetime, _)| is_borrowed(lifetime)) {
            let (name, policy) = (&input.name, policy.name());
            return reject(
                span,
                format!(
                    "`#[{policy}]` lends `&mut {name}` to each attempt anew, so the result cannot borrow from it; return an owned value"
                ),
            );
        }
    }
    Ok(())
}
