//! What an `impl` block's attributes may say, and what they need of each method.

use resilience_grammar::{Policy, Role};
use syn::{Error, ImplItem, ItemImpl, Result};

use super::{declaration, fair, quotas, repeats, way_of_running};
use crate::error::reject;
use crate::model::{Attributes, Coverage, Function};
use crate::tokens::mentions;

/// All that can be said without a method, so that it is said once.
pub fn block(attributes: &Attributes, block: &mut ItemImpl) -> Result<()> {
    for_methods_only(attributes)?;
    way_of_running::nothing_to_stop(attributes)?;
    for attribute in &attributes.written {
        declaration::required_setting(attribute)?;
        declaration::constants(attribute, &block.generics, &[])?;
        quotas::cost(attribute)?;
        fair::tenant(attribute)?;
    }
    if let (Some(retry), true) = (&attributes.retry, attributes.is_critical()) {
        return reject(
            retry.span,
            "a retry under a `critical` breaker could do the work twice; write `#[retry(idempotent)]` \
             only on the methods where that does no harm",
        );
    }
    if repeats::timed_out(attributes).is_err() {
        return reject(
            attributes.get(Policy::Retry).map_or(block.impl_token.span, |retry| retry.span),
            "an attempt that timed out may have taken effect, so `#[retry]` beside `#[timeout]` needs a \
             choice; add `when = |cause| …`, and timed-out attempts are never retried, or write \
             `#[retry(idempotent)]` only on the methods where running twice does no harm",
        );
    }
    something_to_guard(attributes, block)
}

fn for_methods_only(attributes: &Attributes) -> Result<()> {
    let fallback = attributes.get(Policy::Fallback).map(|fallback| fallback.span);
    let hedge = attributes.get(Policy::Hedge).map(|hedge| hedge.span);
    let limit = attributes.get(Policy::Timeout).and_then(|it| it.setting(Role::StreamLimit));
    let name = limit.map_or("", |limit| limit.parameter.name);
    let needs_stream = format!(
        "`{name}` needs `stream`; write `#[timeout({name} = …, stream)]` on each method that returns one"
    );
    let misplaced = [
        (fallback, "a fallback answers for one function; move `#[fallback]` to each method"),
        (
            attributes.failover.as_ref().map(|failover| failover.span),
            "a failover gives one body its target; move `#[failover]` and the attributes that use the target to each method",
        ),
        (
            hedge,
            "a hedge needs your promise about one body; move `#[hedge(idempotent)]` to each method that may run twice at once",
        ),
        (
            attributes.idempotent,
            "`idempotent` is your promise about one body; write `#[retry(idempotent)]` on each method \
             that may run twice",
        ),
        (
            attributes.stream.map(|(flag, _)| flag),
            "`stream` is about one method's result; write it on an attribute of that method",
        ),
        (limit.map(|limit| syn::spanned::Spanned::span(&limit.expr)), &needs_stream),
    ];
    let first = misplaced.into_iter().find_map(|(span, message)| Some(Error::new(span?, message)));
    first.map_or(Ok(()), Err)
}

fn something_to_guard(attributes: &Attributes, block: &mut ItemImpl) -> Result<()> {
    let is_blocking = attributes.blocking.is_some();
    let may_be_guarded = |item: &mut ImplItem| match item {
        ImplItem::Fn(method) => {
            Coverage::of(&method.sig, &mut method.block, is_blocking) != Coverage::Outside
        }
        other => matches!(other, ImplItem::Macro(_)),
    };
    if block.items.iter_mut().any(may_be_guarded) {
        return Ok(());
    }
    reject(
        attributes.written[0].span,
        "this block has no `async` method with `self` that returns a `Result`; add `blocking` to guard \
         its plain methods, or move the attribute to a function",
    )
}

pub(super) fn key_arguments(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(block) = &attributes.block else { return Ok(()) };
    let inherited = attributes.written.iter().filter(|attribute| attribute.is_inherited());
    for attribute in inherited {
        let is_missing = |name: &&syn::Ident| {
            attribute.exprs_over_inputs().any(|expr| mentions(expr, name))
                && !function.inputs.iter().any(|input| input.bindings.contains(name))
        };
        if let Some(name) = block.key_arguments.iter().find(is_missing) {
            let policy = attribute.policy.name();
            let message =
                format!("`#[{policy}]` uses an argument `{name}`, which is missing here; add it");
            return reject(attribute.span, message);
        }
    }
    Ok(())
}
