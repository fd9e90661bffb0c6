//! A rate limit's cost, and several rate limits on one function.

use resilience_grammar::{Policy, Role};
use syn::{Error, Expr, ExprLit, ExprUnary, Lit, Result, UnOp};

use crate::error::reject;
use crate::model::{Attribute, Attributes, Literal};
use crate::tokens::bare_expr;

/// Rejects a literal `cost` for which every call would be refused.
pub(super) fn cost(limit: &Attribute) -> Result<()> {
    let Some(cost) = &limit.cost else { return Ok(()) };
    let rate = limit.setting(Role::RequiredSetting).and_then(|rate| rate.literal);
    let problem = match (integer(cost), rate) {
        (Some(..0), _) => "a negative `cost` refuses every call; write the tokens that one call \
                           spends, as in `cost = 5`"
            .to_owned(),
        (Some(cost), Some(Literal::Number(rate @ 1..))) if cost > rate.into() => format!(
            "a `cost` above the `rate` of {rate} refuses every call; lower the cost, or raise \
             `rate` and `per` together"
        ),
        _ => return Ok(()),
    };
    Err(Error::new_spanned(cost, problem))
}

fn integer(expr: &Expr) -> Option<i128> {
    match bare_expr(expr) {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => integer(expr)?.checked_neg(),
        _ => None,
    }
}

pub(super) fn validate(attributes: &Attributes) -> Result<()> {
    if let Some((_, settle)) = attributes.settles().next().filter(|_| attributes.is_streaming()) {
        return Err(Error::new_spanned(
            settle,
            "a stream's cost is known only at its end; call `RateLimit::reserve` in the body instead, \
             and let the stream `settle` the `Reservation`",
        ));
    }
    let limits: Vec<_> = attributes.all(Policy::RateLimit).collect();
    for (index, limit) in limits.iter().enumerate().filter(|_| limits.len() > 1) {
        if limit.name.is_none() && !limit.is_inherited() {
            return reject(
                limit.span,
                "several rate limits on one function each need a name; write one, as in \
                 `name = \"sms_per_day\"`",
            );
        }
        let Some(name) = limit.literal_name() else { continue };
        let mut earlier = limits[..index].iter().filter_map(|other| other.literal_name());
        if earlier.any(|other| other.value() == name.value()) {
            return reject(
                name.span(),
                "this rate limit is on the function twice; keep one, or rename one",
            );
        }
    }
    Ok(())
}
