//! Finding another library's error inside the user's.

use std::error::Error;
use std::io;
use std::iter::successors;

pub(super) type Link<'a> = &'a (dyn Error + 'static);

/// The error and all that it wraps, outermost first.
pub(super) fn links(error: Link<'_>) -> impl Iterator<Item = Link<'_>> {
    // The `source()` of an `io::Error` skips the error that it holds.
    successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|held| held as Link<'_>),
        None => error.source(),
    })
}

/// The message of a link that may be passing on another error's.
///
/// `#[error(transparent)]`, `Arc` and `Box` take what they wrap out of the chain, and stable Rust has
/// no way to its type. Only its message is left, so this is the last resort. An error that holds its
/// message as a string, as its `Debug` shows, wraps nothing and merely looks alike.
pub(super) fn forwarded_message(link: Link<'_>) -> Option<String> {
    let message = link.to_string();
    (!format!("{link:?}").contains(&format!("{message:?}"))).then_some(message)
}
