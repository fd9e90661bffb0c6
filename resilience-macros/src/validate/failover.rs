//! What must hold for a function that has a target.

use resilience_grammar::Policy;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Result};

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
    let exprs =
        || attributes.written.iter().flat_map(Attribute::exprs_over_inputs).chain([&failover.over]);
    if let Some(escape) = exprs().find_map(escape_in) {
        let message = "no policy would cover this `?`, `return` or `.await`; do it in a function that \
                       calls this one, and pass the value as an argument";
        return Err(syn::Error::new_spanned(escape, message));
    }
    // These are computed in the returned future, where a shadowed argument's name means something else.
    for input in function.inputs.iter().filter(|input| input.reach == Reach::Shadowed) {
        if let Some(expr) = exprs().find(|it| input.is_mentioned_in(it)) {
            let message = format!(
                "this runs after a statement that shadows `{}`; give that variable another name",
                input.name
            );
            return Err(syn::Error::new_spanned(expr, message));
        }
    }
    Ok(())
}

/// A part of `expr` that can end or suspend the function that it stands in.
fn escape_in(expr: &Expr) -> Option<Expr> {
    struct Find(Option<Expr>);

    impl VisitMut for Find {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Try(_) | Expr::Return(_) | Expr::Await(_) => self.0 = Some(expr.clone()),
                Expr::Closure(_) | Expr::Async(_) => {}
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }

    let mut find = Find(None);
    find.visit_expr_mut(&mut expr.clone());
    find.0
}
