//! The rules that keep work from being done twice, or from being faked.

use resilience_grammar::Policy;
use syn::Result;

use crate::error::reject;
use crate::model::{Attribute, Attributes};

pub(super) fn critical(attributes: &Attributes) -> Result<()> {
    if !attributes.is_critical() {
        return Ok(());
    }
    if let Some(form) = attributes.fakes_success() {
        return reject(
            form,
            "this fallback could fake a success under a `critical` breaker; remove it, or fail clearly with \
             `#[fallback(error = |_| …)]`",
        );
    }
    match attributes.runs_twice() {
        Some(retry) => reject(
            retry.span,
            "a retry under a `critical` breaker could do the work twice; remove it, or add `idempotent` if \
             running the body again does no harm",
        ),
        None => Ok(()),
    }
}

/// Neither default would be right: one repeats a slow write, and the other never retries a slow read.
pub(super) fn timed_out(attributes: &Attributes) -> Result<()> {
    match attributes.runs_twice() {
        Some(retry)
            if attributes.get(Policy::Timeout).is_some_and(Attribute::may_have_required)
                && attributes.rules.when.is_none() =>
        {
            reject(
                retry.span,
                "an attempt that timed out may have taken effect, so `#[retry]` beside `#[timeout]` needs a \
             choice; add `idempotent` if running the body twice does no harm. For a write, use \
             `#[timeout(total = …)]`, or add `when = |cause| …` to retry only some of the other failures",
            )
        }
        _ => Ok(()),
    }
}
