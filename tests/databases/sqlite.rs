//! Against a real SQLite.

use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{Connection, Executor, SqliteConnection};

use crate::support::*;

const TABLES: &str = "
    CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT UNIQUE NOT NULL, age INT CHECK (age > 0)) STRICT;
    CREATE TABLE orders (user INT REFERENCES users);
    CREATE TRIGGER keep BEFORE DELETE ON users BEGIN SELECT RAISE(ABORT, 'users are kept'); END;
    INSERT INTO users VALUES (1, 'ann', 30);";

async fn open(file: &Path) -> sqlx::Result<SqliteConnection> {
    let options = SqliteConnectOptions::new().filename(file).create_if_missing(true);
    let options = options.journal_mode(SqliteJournalMode::Wal).busy_timeout(Duration::ZERO);
    SqliteConnection::connect_with(&options).await
}

/// Also checks that the case gives the extended code that it is meant to.
#[track_caller]
fn assert_code<T: std::fmt::Debug>(result: sqlx::Result<T>, code: &str, expected: Treatment) {
    let error = result.as_ref().unwrap_err();
    assert_eq!(error.as_database_error().unwrap().code().unwrap(), code, "{error}");
    assert_treated(result, expected);
}

#[tokio::test]
async fn each_statements_error_is_treated_by_its_code() {
    for (statement, code, expected) in [
        ("INSERT INTO users VALUES (2, 'ann', 1)", "2067", IGNORED),
        ("INSERT INTO users VALUES (1, 'bob', 1)", "1555", IGNORED),
        ("INSERT INTO users VALUES (2, NULL, 1)", "1299", IGNORED),
        ("INSERT INTO users VALUES (2, 'bob', 0)", "275", IGNORED),
        ("INSERT INTO users VALUES (2, 'bob', 'old')", "3091", IGNORED),
        ("INSERT INTO users VALUES ('two', 'bob', 1)", "20", IGNORED),
        ("INSERT INTO orders VALUES (404)", "787", IGNORED),
        ("DELETE FROM users", "1811", IGNORED),
        ("SELECT zeroblob(3000000000)", "18", IGNORED),
        ("SELEKT", "1", NEITHER),
        ("PRAGMA query_only = 1; INSERT INTO orders VALUES (1)", "8", NEITHER),
        ("PRAGMA max_page_count = 1; UPDATE users SET email = hex(zeroblob(99999))", "13", BOTH),
    ] {
        let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
        db.execute(TABLES).await.unwrap();
        assert_code(db.execute(statement).await, code, expected);
    }
}

#[tokio::test]
async fn a_busy_or_locked_database_is_only_retried() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("db");
    let (mut one, mut other) = (open(&file).await.unwrap(), open(&file).await.unwrap());
    let write = "INSERT INTO orders VALUES (1)";
    one.execute(TABLES).await.unwrap();

    one.execute("BEGIN IMMEDIATE").await.unwrap();
    assert_code(other.execute(write).await, "5", ONLY_RETRIED);
    assert_code(one.execute("PRAGMA wal_checkpoint").await, "6", ONLY_RETRIED);
    one.execute("COMMIT").await.unwrap();

    one.execute("BEGIN; SELECT * FROM orders").await.unwrap();
    other.execute(write).await.unwrap();
    assert_code(one.execute(write).await, "517", ONLY_RETRIED);
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_counted() {
    let dir = tempfile::tempdir().unwrap();
    assert_code(open(&dir.path().join("missing/db")).await, "14", BOTH);
    let file = dir.path().join("text");
    std::fs::write(&file, "no database ".repeat(100)).unwrap();
    assert_code(open(&file).await, "26", ONLY_COUNTED);
}

#[tokio::test]
async fn an_interrupted_statement_is_counted_and_not_retried() {
    let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
    db.lock_handle().await.unwrap().set_progress_handler(1, || false);
    assert_code(db.execute(TABLES).await, "9", ONLY_COUNTED);
}
