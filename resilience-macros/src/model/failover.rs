//! What `#[failover]` says about its targets.

use proc_macro2::{Ident, Span};
use syn::Expr;

use crate::tokens::mentions;

pub struct Failover {
    pub span: Span,
    /// What gives the targets.
    pub over: Expr,
    /// The variable that `as` names.
    pub target: Ident,
    pub is_spread: bool,
}

impl Failover {
    /// Whether `expr` uses the target.
    pub fn is_named_in(&self, expr: &Expr) -> bool {
        mentions(expr, &self.target)
    }
}
