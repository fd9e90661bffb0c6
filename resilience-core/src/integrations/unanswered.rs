//! What an error says about a request that got no answer, over HTTP or gRPC.
//!
//! hyper and its connection pool are no dependencies of this crate, and a transparent wrapper hides any
//! error's type. So some errors are known by their message. If that changes, they are in doubt.

use std::io;
use std::sync::LazyLock;

use super::error_chain::{Link, forwarded_message, links};
use crate::outcome::error::{KINDS, Origins, Unavailable, UnavailableKind};
use crate::outcome::rules::Handling;

/// How reqwest's errors begin, other than those for a status or an invalid request.
const REQWEST_OPENINGS: [&str; 4] = [
    "error sending request",
    "error following redirect",
    "error decoding response body",
    "request or response body error",
];

/// What to do about an error that holds no status. Only a failure to connect is safe to repeat.
pub(super) fn handling(error: Link<'_>) -> Handling {
    let in_doubt = Handling::new().in_doubt();
    if let Some(unavailable) = unavailable_in(error) {
        // The body may have done other work before it made the call that was refused.
        let handling = in_doubt.retry_after(unavailable.retry_after());
        return match unavailable.kind() {
            UnavailableKind::InvalidCost => handling.not_counted().not_retried(),
            _ if unavailable.is_refusal() => handling.not_counted(),
            _ => handling,
        };
    }
    match links(error).find_map(failed_to_connect) {
        Some(true) => Handling::new(),
        Some(false) => in_doubt,
        None if links(error).any(is_from_a_client) => in_doubt,
        None => Handling::UNIDENTIFIED,
    }
}

/// The refusal or timeout of a policy further in.
fn unavailable_in(error: Link<'_>) -> Option<Unavailable> {
    /// One of each kind, and its message with an empty name.
    static SAMPLES: LazyLock<Vec<(Unavailable, String)>> = LazyLock::new(|| {
        let samples = KINDS.iter().map(|&kind| Origins::of("").error(kind, None));
        samples.map(|sample| (sample.clone(), sample.to_string())).collect()
    });

    // It has no source, so it can only be the last link.
    let last = links(error).last()?;
    last.downcast_ref().cloned().or_else(|| {
        let message = forwarded_message(last)?;
        let nameless = format!("{}``{}", message.split_once('`')?.0, message.rsplit_once('`')?.1);
        SAMPLES.iter().find(|(_, text)| *text == nameless).map(|(sample, _)| sample.clone())
    })
}

/// `None` if this link does not say. The outermost one that does decides, as an upload can fail with
/// the error of another request.
fn failed_to_connect(link: Link<'_>) -> Option<bool> {
    #[cfg(feature = "tonic")]
    if link.is::<tonic::ConnectError>() {
        return Some(true);
    }
    let is_refused = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if let Some(error) = link.downcast_ref::<io::Error>() {
        // Of any other kind, one that wraps an error leaves the word to that.
        return (is_refused(error) || error.get_ref().is_none()).then(|| is_refused(error));
    }
    let message = forwarded_message(link)?;
    // The error of hyper's pool, which reqwest's has as its source.
    if let Some(stage) = message.strip_prefix("client error (") {
        return Some(stage == "Connect)");
    }
    let code = message.strip_suffix(')')?.rsplit_once("(os error ")?.1.parse().ok()?;
    let error = io::Error::from_raw_os_error(code);
    (error.to_string() == message).then(|| is_refused(&error))
}

/// Whether it is an error of reqwest or hyper, or the `Elapsed` of tokio's or tower's timeout.
fn is_from_a_client(link: Link<'_>) -> bool {
    forwarded_message(link).is_some_and(|message| {
        let debug = format!("{link:?}");
        link.source().is_some() && REQWEST_OPENINGS.iter().any(|start| message.starts_with(start))
            || debug.contains("hyper::Error(")
            || debug.contains("Elapsed(")
    })
}
