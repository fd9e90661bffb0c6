#![doc = include_str!("../../../doc/sql.md")]

mod codes;
mod meaning;
mod search;
mod unrecognized;

use std::any::type_name;

use meaning::Meaning;

use super::any_error::AnyError;
use crate::outcome::error::Unavailable;
use crate::outcome::rules::Handling;

/// For `rules`: what the errors of sqlx mean, as [the module](self) lists them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules;

impl<E: AnyError<Via>, Via> crate::outcome::rules::Rules<E, Via> for Rules {
    fn ignore(&self, error: &E) -> bool {
        meaning_of(error) == Meaning::CallersProblem
    }

    fn on_error(&self, error: &E) -> Handling {
        meaning_of(error).handling()
    }
}

/// An error from elsewhere says nothing of the database, and is often a duplicate key by another name.
fn meaning_of<E: AnyError<Via>, Via>(error: &E) -> Meaning {
    search::in_chain(error.as_error()).unwrap_or_else(|| {
        unrecognized::log_once(type_name::<E>(), error.as_error());
        Meaning::CallersProblem
    })
}

impl From<Unavailable> for sqlx::Error {
    fn from(unavailable: Unavailable) -> Self {
        Self::Io(unavailable.into())
    }
}

/// The refusal or timeout that `error` was made from, if any.
pub fn unavailable(error: &sqlx::Error) -> Option<&Unavailable> {
    let sqlx::Error::Io(error) = error else { return None };
    error.get_ref()?.downcast_ref()
}
