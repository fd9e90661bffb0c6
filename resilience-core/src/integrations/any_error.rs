//! The error types that ready-made rules can look into.

use std::error::Error;
use std::ops::DerefMut;

/// An error that the rules can search: any [`Error`], a boxed one, or an `anyhow::Error`.
///
/// `Via` is inferred. It only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "these rules cannot look into `{Self}`",
    label = "expected a `std::error::Error`, a boxed one, or an `anyhow::Error`"
)]
pub trait AnyError<Via> {
    /// The start of its chain of sources.
    fn as_error(&self) -> &(dyn Error + 'static);
}

pub enum Itself {}
pub enum Pointer {}
pub enum LocalBox {}

#[diagnostic::do_not_recommend]
impl<E: Error + 'static> AnyError<Itself> for E {
    fn as_error(&self) -> &(dyn Error + 'static) {
        self
    }
}

// `DerefMut` leaves out `Arc<dyn Error>`, which is an `Error` itself and would match twice.
#[diagnostic::do_not_recommend]
impl<E: DerefMut<Target = dyn Error + Send + Sync>> AnyError<Pointer> for E {
    fn as_error(&self) -> &(dyn Error + 'static) {
        &**self
    }
}

#[diagnostic::do_not_recommend]
impl AnyError<LocalBox> for Box<dyn Error> {
    fn as_error(&self) -> &(dyn Error + 'static) {
        &**self
    }
}
