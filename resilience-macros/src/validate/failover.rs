//! What must hold for a function that has a target.

use resilience_grammar::Policy;
use syn::Result;

use crate::error::reject;
use crate::model::{Attribute, Attributes, Function, Reach};

pub(super) fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(failover) = &attributes.failover else { return Ok(()) };
    let target = &failover.target;
    if attributes.block.is_some() {
        return reject(
            failover.span,
            "a block's attributes know no target; mark this method `#[unguarded]`, and write its \
             attributes on it",
        );
    }
    if function.inputs.iter().chain(&function.locals).any(|it| it.bindings.contains(target)) {
        let message = format!("`{target}` is taken; write another name for the target after `as`");
        return reject(target.span(), message);
    }
    for gate in attributes.written.iter().filter(|attribute| attribute.policy.is_gate()) {
        if !gate.key.as_ref().is_some_and(|key| failover.is_named_in(key)) {
            let policy = gate.policy.name();
            return reject(
                gate.span,
                format!(
                    "under `#[failover]`, each target needs its own `#[{policy}]`; write a `key` that \
                     uses `{target}`, as in `key = {target}.name`, or put one that is for all targets \
                     on a function that calls this one"
                ),
            );
        }
    }
    let timeout = attributes.get(Policy::Timeout).into_iter().flat_map(|it| &it.settings);
    for total in timeout.filter(|setting| setting.parameter.name == "total") {
        if failover.is_named_in(&total.expr) {
            let message =
                "all targets share one `total`; for the time of one target, write `after`";
            return Err(syn::Error::new_spanned(&total.expr, message));
        }
    }
    // These are computed in the returned future, where a shadowed argument's name means something else.
    let exprs = || attributes.written.iter().flat_map(Attribute::exprs_over_inputs);
    for input in function.inputs.iter().filter(|input| input.reach == Reach::Shadowed) {
        if let Some(expr) = exprs().chain([&failover.over]).find(|it| input.is_mentioned_in(it)) {
            let message = format!(
                "this runs after a statement that shadows `{}`; give that variable another name",
                input.name
            );
            return Err(syn::Error::new_spanned(expr, message));
        }
    }
    Ok(())
}
