//! What cannot run twice at once.

use resilience_grammar::Policy;
use syn::Result;

use crate::error::reject;
use crate::model::{Attributes, Function, Passing};

pub(super) fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(hedge) = attributes.get(Policy::Hedge) else { return Ok(()) };
    let mut captured = function.inputs.iter().chain(&function.locals).filter(|it| it.is_captured());
    if let Some(input) = captured.find(|input| matches!(input.passing, Passing::Mutable(_))) {
        return reject(
            input.span,
            "a hedge runs two attempts at once, which cannot share a `&mut`; take it by value or by `&`, \
             or use `#[retry]`",
        );
    }
    let problem = if attributes.blocking.is_some() {
        "a `blocking` body leaves its thread no time for a hedge; put `#[hedge]` on an async function that \
         calls `spawn_blocking`"
    } else if attributes.is_critical() {
        "a hedge drops work half done, which a `critical` breaker forbids; remove it, or use \
         `#[retry(idempotent)]`"
    } else if attributes.is_streaming() {
        "a hedged call ends at its first answer; write `stream = false`, or put `stream` on a function that \
         calls this one"
    } else {
        return Ok(());
    };
    reject(hedge.span, problem)
}
