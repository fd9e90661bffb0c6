//! The type of a scope. Equal values of two types need not hash alike, so it must match.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) struct ScopeType {
    pub(super) id: TypeId,
    pub(super) name: &'static str,
}

impl ScopeType {
    /// All kinds of string are one type, as each hashes as its `str`.
    pub(super) fn of<S: 'static>() -> Self {
        let strings = [
            TypeId::of::<&str>(),
            TypeId::of::<Box<str>>(),
            TypeId::of::<Arc<str>>(),
            TypeId::of::<Cow<str>>(),
        ];
        let id = TypeId::of::<S>();
        let id = if strings.contains(&id) { TypeId::of::<String>() } else { id };
        Self { id, name: type_name::<S>() }
    }
}

/// [`Fallback::forget`](crate::Fallback::forget) was given another type than the function's `scope`
/// has. It could not tell which values were meant, and has forgotten them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongScopeType {
    pub(super) given: &'static str,
    pub(super) expected: &'static str,
}

impl fmt::Display for WrongScopeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { given, expected } = self;
        write!(
            f,
            "the scope is a `{expected}`, not a `{given}`, so every stale value was forgotten"
        )
    }
}

impl std::error::Error for WrongScopeType {}
