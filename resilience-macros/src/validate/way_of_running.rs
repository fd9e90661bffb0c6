//! What `blocking` and `stream` need, and when a function needs them.

use proc_macro2::TokenTree;
use resilience_grammar::{Policy, Role};
use syn::{Error, Result, Type};

use crate::error::reject;
use crate::model::{Attributes, Function};
use crate::tokens::flatten;

pub(super) fn blocking(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(flag) = attributes.blocking else { return Ok(()) };
    if function.item.sig.asyncness.is_some() {
        return reject(
            flag,
            "`blocking` is for a plain `fn`; remove it, or move the blocking work and its attributes to \
             one that `spawn_blocking` calls",
        );
    }
    nothing_to_stop(attributes)?;
    match attributes.stream {
        Some((stream, true)) => {
            reject(stream, "`stream` needs an `async fn`; remove `blocking`, and add `async`")
        }
        _ => Ok(()),
    }
}

pub(super) fn nothing_to_stop(attributes: &Attributes) -> Result<()> {
    match attributes.blocking.and(attributes.get(Policy::Timeout)) {
        Some(timeout) => reject(
            timeout.span,
            "nothing can stop a `blocking` body; put `#[timeout]` on the async function that awaits its \
             `spawn_blocking`",
        ),
        None => Ok(()),
    }
}

pub(super) fn stream(attributes: &Attributes, function: &Function) -> Result<()> {
    if attributes.is_streaming() {
        return match attributes.fallback.as_ref().and_then(|fallback| fallback.stale.as_ref()) {
            Some(stale) => reject(stale.span, "a stream cannot be kept for later; remove `stale`"),
            None => Ok(()),
        };
    }
    let timeout = attributes.get(Policy::Timeout);
    if let Some(limit) = timeout.and_then(|timeout| timeout.setting(Role::StreamLimit)) {
        let message = format!(
            "`{}` is a limit on a stream; add `stream`, or write `after` to limit the body",
            limit.parameter.name
        );
        return Err(Error::new_spanned(&limit.expr, message));
    }
    let value = function.value().unwrap_or(&function.output);
    match attributes.get(Policy::Bulkhead).or(timeout) {
        Some(limit) if attributes.stream.is_none() && is_spelt_as_stream(value) => reject(
            limit.span,
            format!(
                "`#[{}]` would end before the stream that this function returns; add `stream` to cover it \
                 to its end, or `stream = false` to cover only the opening",
                limit.policy.name()
            ),
        ),
        _ => Ok(()),
    }
}

/// Not any name that ends in `Stream`: sockets have those.
fn is_spelt_as_stream(value: &Type) -> bool {
    const STREAMS: [&str; 9] = [
        "Stream",
        "TryStream",
        "FusedStream",
        "BoxStream",
        "LocalBoxStream",
        "ReceiverStream",
        "UnboundedReceiverStream",
        "Streaming",
        "Sse",
    ];
    let words: Vec<_> = (flatten(value).iter())
        .filter(|token| matches!(token, TokenTree::Ident(_)))
        .map(ToString::to_string)
        .collect();
    words.iter().any(|word| STREAMS.contains(&word.as_str()))
        || matches!(&words[..], [.., last] if last == "Body" && !words.iter().any(|word| word == "Response"))
        // As in tonic's traits.
        || matches!(&words[..], [.., response, this, stream]
            if response == "Response" && this == "Self" && stream.ends_with("Stream"))
}
