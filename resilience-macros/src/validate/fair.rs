//! A bulkhead's `fair`.

use syn::{Error, Expr, ExprLit, Lit, Result};

use crate::model::Attribute;
use crate::tokens::bare_expr;

/// Rejects `fair = true`, which looks like a switch but would make all calls one tenant.
pub(super) fn tenant(bulkhead: &Attribute) -> Result<()> {
    match bulkhead.fair.as_ref().map(bare_expr) {
        Some(switch @ Expr::Lit(ExprLit { lit: Lit::Bool(_), .. })) => Err(Error::new_spanned(
            switch,
            "`fair` is no switch; write the tenant of the call, as in `fair = request.tenant`",
        )),
        _ => Ok(()),
    }
}
