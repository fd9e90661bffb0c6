//! From a request to its key.

use crate::outcome::classifier::Unset;
use crate::registry::Key;

/// The closure given to [`key_str`](super::LayerBuilder::key_str) or
/// [`fair_str`](super::LayerBuilder::fair_str).
#[derive(Clone, Copy, Debug)]
pub struct BorrowedKey<F>(pub(super) F);

#[diagnostic::on_unimplemented(message = "this layer's `key` does not take `&{Request}`")]
pub trait KeyOf<Request> {
    /// `None` if there is no key.
    fn with_key<R>(&self, request: &Request, read: impl FnOnce(&str) -> R) -> Option<R>;
}

impl<Request> KeyOf<Request> for Unset {
    fn with_key<R>(&self, _: &Request, _: impl FnOnce(&str) -> R) -> Option<R> {
        None
    }
}

impl<Request, K: Key, F: Fn(&Request) -> K> KeyOf<Request> for F {
    fn with_key<R>(&self, request: &Request, read: impl FnOnce(&str) -> R) -> Option<R> {
        Some(self(request).with_text(read))
    }
}

impl<Request, F: Fn(&Request) -> &str> KeyOf<Request> for BorrowedKey<F> {
    fn with_key<R>(&self, request: &Request, read: impl FnOnce(&str) -> R) -> Option<R> {
        Some(read(self.0(request)))
    }
}
