//! The rules that keep work from being done twice, or from being faked.

use syn::Result;

use crate::error::reject;
use crate::model::Attributes;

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
