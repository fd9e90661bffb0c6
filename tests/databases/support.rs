//! What the rules make of an error, and the ways in which services wrap one.

use std::fmt::Debug;

use resilience_core::{
    CircuitBreakerSettings, Handling, InstanceSnapshot, Rules, Unavailable, registry, sql,
};

/// `None` for an error that is ignored.
pub type Treatment = Option<Handling>;

pub const IGNORED: Treatment = None;
pub const ONLY_RETRIED: Treatment = Some(Handling::new().not_counted());
pub const ONLY_COUNTED: Treatment = Some(Handling::new().not_retried());
pub const NEITHER: Treatment = Some(Handling::new().not_counted().not_retried());
pub const BOTH: Treatment = Some(Handling::new());
pub const IN_DOUBT: Treatment = Some(Handling::new().in_doubt());

#[derive(Debug, thiserror::Error)]
pub enum Transparent {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

pub fn treatment<E, Via>(error: &E) -> Treatment
where
    sql::Rules: Rules<E, Via>,
{
    (!sql::Rules.ignore(error)).then(|| sql::Rules.on_error(error))
}

/// Checks the error as it is, and behind a transparent wrapper.
#[track_caller]
pub fn assert_treated<T: Debug>(result: sqlx::Result<T>, expected: Treatment) {
    let error = result.unwrap_err();
    assert_eq!(treatment(&error), expected, "{error:?}");
    let error = Transparent::from(error);
    assert_eq!(treatment(&error), expected, "{error:?}");
}

pub fn breaker() -> InstanceSnapshot<CircuitBreakerSettings> {
    registry().circuit_breaker("db").unwrap().snapshot()
}
