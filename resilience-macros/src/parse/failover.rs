//! The arguments of `#[failover]`.

use resilience_grammar::Role;
use syn::{Error, Expr, Result};

use super::arguments::{Argument, Written};
use crate::error::reject;
use crate::model::Failover;
use crate::tokens::bare_expr;

pub(super) fn read(written: &Written) -> Result<Failover> {
    let expr = |role| written.with_role(role).and_then(Argument::expr);
    let (Some(over), Some(target)) = (expr(Role::Over), expr(Role::Target)) else {
        return reject(
            written.span,
            "`#[failover]` needs its targets, and a name for the current one; write \
             `over = &self.providers, as = provider`",
        );
    };
    let variable = match bare_expr(&target) {
        Expr::Path(path) => path.path.get_ident().filter(|name| *name != "self"),
        _ => None,
    };
    let Some(variable) = variable.cloned() else {
        let message = "`as` names a new variable for the current target; write `as = provider`";
        return Err(Error::new_spanned(target, message));
    };
    let is_spread = written.with_role(Role::Spread).is_some();
    Ok(Failover { span: written.span, over, target: variable, is_spread })
}
