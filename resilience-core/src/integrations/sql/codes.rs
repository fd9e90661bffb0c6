//! What the codes of each database mean.
//!
//! The drivers' own error types are out of reach, as naming one would compile its driver for every
//! user. What `DatabaseError` leaves out is read from the start of their text, before the message.
#![allow(clippy::match_same_arms, reason = "each code is listed with its name")]

use sqlx::error::{DatabaseError, ErrorKind};

use super::meaning::Meaning::{self, CallersProblem, Conflict, Isolated, Lasting, Lost, Outage};

pub(super) fn meaning(error: &dyn DatabaseError) -> Meaning {
    // All kinds that sqlx knows are violated constraints.
    if error.kind() != ErrorKind::Other {
        return CallersProblem;
    }
    let code = error.code().unwrap_or_default();
    // A SQLSTATE has five characters, and SQLite's numbers have at most four.
    if let (..5, Ok(extended)) = (code.len(), code.parse()) {
        return of_sqlite(extended);
    }
    mysql_number(error)
        .and_then(of_mysql)
        .or_else(|| of_sqlstate(&code))
        .unwrap_or_else(|| if ends_postgres_session(error) { Lost } else { Isolated })
}

/// <https://www.postgresql.org/docs/current/errcodes-appendix.html>; MySQL shares the classes.
fn of_sqlstate(state: &str) -> Option<Meaning> {
    Some(match (state.get(..2)?, state) {
        // A protocol violation is one query's wrong count of parameters, or any trouble of PgBouncer.
        (_, "08P01") => return None,
        // These concern one query, unlike the rest of their classes: it has passed a limit such as
        // `temp_file_limit`, or a file that it names is missing, exists already or has a bad name.
        (_, "53400" | "58P01" | "58P02" | "58P03") => return None,
        (_, "08001" | "08004") => Outage, // could not connect; was not let in
        ("08", _) => Lost,

        ("02" | "22" | "23", _) => CallersProblem, // no data; bad data; a constraint
        ("44" | "54", _) => CallersProblem,        // a view's check; a value that is too large
        (_, "P0001" | "P0002" | "45000") => CallersProblem, // raised by a routine or a trigger

        (_, "40002") => CallersProblem, // a constraint, at the commit
        (_, "40003") => Lost,           // completion unknown
        ("40", _) => Conflict,          // a deadlock; a serialization failure
        (_, "55P03") => Conflict,       // a lock timeout, or `NOWAIT`
        (_, "25006") => Conflict,       // read-only, as in a failover, while reads go on
        (_, "25P03" | "57P05") => Conflict, // the session had been idle for too long

        ("53", _) | (_, "57P03") => Outage, // out of disk, memory or connections; starting up
        (_, "57014" | "25P04" | "70100") => Lasting, // a statement or a transaction was cut short
        ("57" | "58", _) => Lost,           // a shutdown or a crash; an I/O error
        ("28" | "3D", _) => Lasting,        // a refused login; no such database
        (_, "XX001" | "XX002") => Lasting,  // corruption
        _ => return None,
    })
}

/// Those whose SQLSTATE is too general, misleading, or not sent before the login.
/// <https://dev.mysql.com/doc/mysql-errors/8.4/en/server-error-reference.html>
fn of_mysql(number: u16) -> Option<Meaning> {
    Some(match number {
        1153 | 1265 | 1366 => CallersProblem, // a value is too large, truncated or incorrect
        1052 => Isolated,                     // an ambiguous column, filed under constraints

        1205 | 3572 | 3058 => Conflict, // a lock timeout; `NOWAIT`; a deadlock of named locks
        1020 | 1412 | 1615 => Conflict, // a record, a table or a prepared statement has changed
        1290 | 1836 => Conflict,        // read-only
        4031 => Conflict,               // the session had been idle for too long

        1040 | 1135 | 1203 | 1226 => Outage, // out of connections, threads or the user's quota
        1021 | 1037 | 1041 | 1114 => Outage, // out of disk or memory
        1030 | 1180 | 1927 => Lost, // the engine failed; the commit did; MariaDB killed the session

        3024 => Lasting,               // a statement timeout
        1044 | 1049 => Lasting,        // the database is forbidden or unknown
        1129 | 1130 | 3118 => Lasting, // the host or the account is locked out
        _ => return None,
    })
}

/// <https://www.sqlite.org/rescode.html>
fn of_sqlite(extended: u16) -> Meaning {
    match extended & 0xff {
        18..=20 => CallersProblem,   // TOOBIG, CONSTRAINT, MISMATCH
        5 | 6 | 15 | 17 => Conflict, // BUSY, LOCKED, PROTOCOL, SCHEMA
        7 | 13 | 14 => Outage,       // NOMEM, FULL, CANTOPEN
        10 => Lost,                  // IOERR
        3 | 9 | 11 | 26 => Lasting,  // PERM, INTERRUPT, CORRUPT, NOTADB
        _ => Isolated,
    }
}

/// MySQL's errors read `1205 (HY000): message`, or `1040: message`.
fn mysql_number(error: &dyn DatabaseError) -> Option<u16> {
    let text = error.to_string();
    let heading = text.strip_suffix(error.message())?.strip_suffix(": ")?;
    heading.split(' ').next()?.parse().ok()
}

/// Poolers give their own trouble a general code, and only the severity tells it from a query's.
fn ends_postgres_session(error: &dyn DatabaseError) -> bool {
    format!("{error:?}")
        .strip_prefix("PgDatabaseError { severity: ")
        .is_some_and(|rest| rest.starts_with("Fatal") || rest.starts_with("Panic"))
}
