//! Says so when the rules find nothing in an error, as its type may be hiding an outage.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::{Mutex, PoisonError};

/// Parts of what sqlx's commonest errors print, with `Debug` or `Display`.
const TRACES_OF_SQLX: [&str; 8] = [
    "DatabaseError {",
    "SqliteError {",
    "RowNotFound",
    "PoolTimedOut",
    "error returned from database",
    "error communicating with database",
    "no rows returned by a query",
    "pool timed out",
];

/// The error's text stays out of the log: it may hold users' data.
pub(super) fn log_once(error_type: &'static str, error: &dyn Error) {
    static LOGGED: Mutex<BTreeSet<(&str, bool)>> = Mutex::new(BTreeSet::new());
    const FIX: &str = "keep the `sqlx::Error` as its source (`#[from]` or `#[source]`), or guard \
                       an inner function that returns `sqlx::Result`";

    let text = format!("{error} {error:?}");
    let hides_sqlx = TRACES_OF_SQLX.iter().any(|trace| text.contains(trace));
    let is_new =
        LOGGED.lock().unwrap_or_else(PoisonError::into_inner).insert((error_type, hides_sqlx));
    if is_new && hides_sqlx {
        tracing::warn!(
            target: "resilience",
            error_type,
            "this type hides sqlx's error from `sql::Rules`, so an outage is neither counted nor \
             retried; {FIX}"
        );
    } else if is_new {
        tracing::info!(
            target: "resilience",
            error_type,
            "`sql::Rules` ignores errors that did not come from sqlx; if one stands for a failure \
             of the database, {FIX}"
        );
    }
}
