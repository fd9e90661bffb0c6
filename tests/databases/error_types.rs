//! The error types that services really have, and refusals on their way through them.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use resilience_core::UnavailableKind::{CircuitOpen, TimedOut};
use resilience_core::{
    State, Unavailable, circuit_breaker, fallback, registry, retry, sql, testing, timeout,
};
use sqlx::migrate::MigrateError;
use sqlx::{Connection, Executor, SqliteConnection};

use crate::support::*;

#[derive(Debug, thiserror::Error)]
enum Outer {
    #[error("the database failed")]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Inner(#[from] Transparent),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
    #[error("{0}")]
    Invalid(String),
}

async fn duplicate() -> sqlx::Error {
    let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
    db.execute("CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (1), (1)").await.unwrap_err()
}

#[circuit_breaker(name = "inner")]
#[timeout("1s")]
async fn hang<E: From<Unavailable>>() -> Result<(), E> {
    std::future::pending().await
}

/// A timeout, and then a refusal.
async fn unavailables<E: From<Unavailable>>() -> [E; 2] {
    let _isolation = testing::isolate();
    let timed_out = hang().await.unwrap_err();
    registry().circuit_breaker("inner").unwrap().force_open();
    [timed_out, hang().await.unwrap_err()]
}

async fn samples() -> Vec<(sqlx::Error, Treatment)> {
    use sqlx::Error as E;
    let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
    vec![
        (duplicate().await, IGNORED),
        (db.execute("SELEKT").await.unwrap_err(), NEITHER),
        (E::RowNotFound, IGNORED),
        (E::Encode("too long".into()), IGNORED),
        (E::PoolTimedOut, BOTH),
        (E::Tls("no handshake".into()), BOTH),
        (E::Io(io::ErrorKind::ConnectionRefused.into()), BOTH),
        (MigrateError::Execute(E::PoolTimedOut).into(), BOTH),
        (E::Io(io::ErrorKind::UnexpectedEof.into()), IN_DOUBT),
        (E::WorkerCrashed, IN_DOUBT),
        (E::Configuration("no such port".into()), ONLY_COUNTED),
        (E::PoolClosed, NEITHER),
        (E::Protocol("too many arguments".into()), NEITHER),
        (E::Decode("not UTF-8".into()), NEITHER),
        (E::ColumnDecode { index: "7".into(), source: "null".into() }, NEITHER),
        (E::ColumnNotFound("age".into()), NEITHER),
        (E::ColumnIndexOutOfBounds { index: 7, len: 2 }, NEITHER),
        (E::TypeNotFound { type_name: "mood".into() }, NEITHER),
        (E::BeginFailed, NEITHER),
    ]
}

#[tokio::test]
async fn every_wrapper_is_treated_as_the_error_inside() {
    let wrappers: [fn(sqlx::Error) -> Treatment; 11] = [
        |error| treatment(&error),
        |error| treatment(&anyhow::Error::from(error)),
        |error| treatment(&anyhow::Error::from(error).context("signing up")),
        |error| treatment(&Box::<dyn Error + Send + Sync>::from(error)),
        |error| treatment(&Box::<dyn Error>::from(error)),
        |error| treatment(&Arc::new(error)),
        |error| treatment(&io::Error::other(error)),
        |error| treatment(&Outer::from(error)),
        |error| treatment(&Outer::from(Transparent::from(error))),
        |error| treatment(&Outer::from(anyhow::Error::from(error))),
        |error| treatment(&anyhow::Error::from(Transparent::from(error)).context("signing up")),
    ];
    for (index, wrapped) in wrappers.into_iter().enumerate() {
        for (error, expected) in samples().await {
            let case = format!("{error:?} in wrapper {index}");
            assert_eq!(wrapped(error), expected, "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn unavailable_becomes_a_sqlx_error_and_comes_back() {
    let kind = |error| sql::unavailable(&error).map(Unavailable::kind);
    assert_eq!(unavailables().await.map(kind), [Some(TimedOut), Some(CircuitOpen)]);
    assert_eq!(kind(sqlx::Error::Io(io::Error::other("reset"))), None);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_that_is_passed_up_counts_and_a_refusal_does_not() {
    let expected = [IN_DOUBT, NEITHER];
    for (error, expected) in unavailables().await.into_iter().zip(expected) {
        assert_treated(Err::<(), _>(error), expected);
    }
    assert_eq!(unavailables::<Transparent>().await.each_ref().map(treatment), expected);
    assert_eq!(unavailables::<anyhow::Error>().await.each_ref().map(treatment), expected);

    let elapsed = tokio::time::timeout(Duration::ZERO, std::future::pending::<()>()).await;
    assert_eq!(treatment(&anyhow::Error::from(elapsed.unwrap_err())), IN_DOUBT);
}

#[tokio::test]
async fn the_functions_own_error_is_not_counted_retried_or_replaced() {
    #[circuit_breaker(name = "db", rules = sql::Rules)]
    #[retry]
    #[fallback(value = (), error = |refusal| Outer::Other(refusal.into()))]
    async fn sign_up(email: &str) -> Result<(), Outer> {
        Err(Outer::Invalid(format!("{email} is taken")))
    }

    let _isolation = testing::isolate();
    let like_sqlx = [sqlx::Error::PoolTimedOut, sqlx::Error::Tls("".into())].map(|e| e.to_string());
    for email in like_sqlx.iter().cycle().take(30) {
        sign_up(email).await.unwrap_err();
    }
    assert_eq!((breaker().state, breaker().ignored), (State::Closed, 30));
}

#[tokio::test]
async fn an_ignore_beside_the_rules_does_not_make_duplicates_count() {
    #[circuit_breaker(name = "db", rules = sql::Rules, ignore = |_| false)]
    #[retry]
    async fn sign_up() -> sqlx::Result<()> {
        Err(duplicate().await)
    }

    let _isolation = testing::isolate();
    sign_up().await.unwrap_err();
    assert_eq!((breaker().failures, breaker().ignored), (0, 1));
}

#[tokio::test]
async fn a_type_that_hides_the_error_is_logged_once() {
    #[derive(Debug, thiserror::Error)]
    enum Opaque {
        #[error("internal error")]
        Kept(sqlx::Error),
        #[error("internal error")]
        Dropped,
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).finish();
    // The only global one: a scoped subscriber misses lines that other tests' threads reach first.
    tracing::subscriber::set_global_default(subscriber).unwrap();
    for _ in 0..3 {
        assert_eq!(treatment(&Opaque::Dropped), IGNORED);
        assert_eq!(treatment(&Opaque::Kept(duplicate().await)), IGNORED);
    }

    let log = std::fs::read_to_string(file.path()).unwrap();
    let lines: Vec<_> = log.lines().filter(|line| line.contains("::Opaque")).collect();
    let [dropped, kept] = lines[..] else { panic!("{log}") };
    assert!(dropped.contains("INFO") && dropped.contains("#[source]"), "{dropped}");
    assert!(kept.contains("WARN") && kept.contains("hides sqlx's error"), "{kept}");
}
