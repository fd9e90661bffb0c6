//! Against a real PostgreSQL.

use std::time::Duration;

use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{State, Unavailable, circuit_breaker, retry, sql};
use sqlx::postgres::{PgPoolOptions, PgSslMode};
use sqlx::{Connection, Executor, PgConnection, PgPool, query, query_scalar};
use tokio::io::AsyncReadExt;
use tokio::join;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::server::{Server, kill, options, until};
use crate::support::*;

mod recipe {
    include!(concat!(env!("OUT_DIR"), "/recipe.rs"));
}

#[circuit_breaker(name = "db", rules = sql::Rules)]
#[retry(delay = "1ms")]
async fn run(pool: &PgPool, statement: &'static str) -> sqlx::Result<()> {
    pool.execute(statement).await.map(drop)
}

async fn balances(pool: &PgPool) -> Vec<i64> {
    query_scalar("SELECT cents FROM accounts ORDER BY id").fetch_all(pool).await.unwrap()
}

/// It has not connected yet, so a busy machine cannot fail that.
fn impatient_pool() -> PgPool {
    let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(Duration::from_millis(200));
    pool.connect_lazy_with(options())
}

#[tokio::test]
async fn sign_ups_with_a_taken_address_leave_the_breaker_closed() {
    #[circuit_breaker(name = "db", rules = sql::Rules)]
    #[retry]
    async fn sign_up(pool: &PgPool, email: &str) -> Result<(), Transparent> {
        query("INSERT INTO users VALUES ($1)").bind(email).execute(pool).await?;
        Ok(())
    }

    let server = Server::take().await;
    sign_up(&server.pool, "ann@example.com").await.unwrap();
    for _ in 0..19 {
        let Err(Transparent::Database(error)) = sign_up(&server.pool, "ann@example.com").await
        else {
            panic!("the address is taken")
        };
        assert!(error.as_database_error().unwrap().is_unique_violation());
    }
    sign_up(&server.pool, "bob@example.com").await.unwrap();
    let db = breaker();
    assert_eq!((db.state, db.successes, db.ignored, db.failures), (State::Closed, 2, 19, 0));
}

#[tokio::test]
async fn a_missing_row_is_the_callers_problem() {
    let server = Server::take().await;
    let result = recipe::transfer(&server.pool, 1, 404, 10).await;
    assert!(matches!(result, Err(sqlx::Error::RowNotFound)), "{result:?}");
    assert_eq!((breaker().ignored, breaker().failures), (1, 0));
    assert_eq!(balances(&server.pool).await, [100, 100]);
}

#[tokio::test]
async fn a_deadlocked_transaction_is_retried_whole_and_not_counted() {
    let server = Server::take().await;
    // The victim is the first to look for a deadlock once there is one. So the transfer queues behind
    // `gate` for account 1, and closes the circle only when `other` is waiting already.
    let mut gate = server.pool.begin().await.unwrap();
    gate.execute("SELECT FROM accounts WHERE id = 1 FOR UPDATE").await.unwrap();
    let mut other = server.pool.begin().await.unwrap();
    other.execute("SET LOCAL deadlock_timeout = '1h'").await.unwrap();
    other.execute("UPDATE accounts SET cents = cents + 1 WHERE id = 2").await.unwrap();
    let interfere = async {
        server.until_one_waits_for("Lock").await;
        let lock_all = async {
            other.execute("LOCK accounts IN EXCLUSIVE MODE").await.unwrap();
            other.commit().await.unwrap();
        };
        let open_gate = async {
            let waiting = "SELECT FROM pg_locks WHERE mode = 'ExclusiveLock' AND NOT granted";
            until(async || server.pool.fetch_optional(waiting).await.unwrap().is_some()).await;
            gate.rollback().await.unwrap();
        };
        join!(lock_all, open_gate);
    };
    let (result, ()) = join!(recipe::transfer(&server.pool, 1, 2, 10), interfere);
    result.unwrap();
    assert_eq!(balances(&server.pool).await, [90, 111]);
    let db = breaker();
    assert_eq!((db.ignored, db.successes, db.failures), (1, 1, 0));
}

#[tokio::test]
async fn a_serialization_failure_and_a_held_lock_are_only_retried() {
    let server = Server::take().await;
    let update = "UPDATE accounts SET cents = 1 WHERE id = 1";
    let mut late = server.pool.begin_with("BEGIN ISOLATION LEVEL SERIALIZABLE").await.unwrap();
    late.execute("SELECT FROM accounts").await.unwrap();
    server.pool.execute(update).await.unwrap();
    assert_treated(late.execute(update).await, ONLY_RETRIED);
    assert_treated(late.execute("SELECT 'in an aborted transaction'").await, NEITHER);
    late.rollback().await.unwrap();

    let mut holder = server.pool.begin().await.unwrap();
    holder.execute(update).await.unwrap();
    for waiter in [
        "SELECT FROM accounts FOR UPDATE NOWAIT",
        "SET LOCAL lock_timeout = 1; SELECT FROM accounts FOR UPDATE",
    ] {
        assert_treated(server.pool.execute(waiter).await, ONLY_RETRIED);
    }
}

#[tokio::test]
async fn each_statements_error_is_treated_by_its_code() {
    let server = Server::take().await;
    for (statement, expected) in [
        ("UPDATE accounts SET cents = -1", IGNORED),
        ("UPDATE accounts SET cents = NULL", IGNORED),
        ("INSERT INTO users VALUES (repeat('a', 21))", IGNORED),
        ("SELECT 'tea'::uuid", IGNORED),
        ("DO $$ BEGIN RAISE 'sold out'; END $$", IGNORED),
        ("SELEKT", NEITHER),
        ("SELECT FROM no_such_table", NEITHER),
        ("DO $$ BEGIN RAISE '1205 (HY000): ' USING ERRCODE = 'XX000'; END $$", NEITHER),
        ("SET TRANSACTION READ ONLY; DELETE FROM users", ONLY_RETRIED),
        ("SET statement_timeout = 50; SELECT pg_sleep(60)", ONLY_COUNTED),
        ("SELECT pg_terminate_backend(pg_backend_pid())", IN_DOUBT),
    ] {
        let mut connection = PgConnection::connect_with(&options()).await.unwrap();
        assert_treated(connection.execute(statement).await, expected);
    }
    assert_treated(query("SELECT $1::int").execute(&server.pool).await, NEITHER);
    assert_treated(query_scalar::<_, i64>("SELECT 'tea'").fetch_one(&server.pool).await, NEITHER);
}

/// Also checks that the statement gives the code that it is meant to.
async fn assert_neither_counted_nor_retried(statement: &'static str, code: &str) {
    let mut connection = PgConnection::connect_with(&options()).await.unwrap();
    let result = connection.execute(statement).await;
    assert_eq!(result.as_ref().unwrap_err().as_database_error().unwrap().code().unwrap(), code);
    assert_treated(result, NEITHER);
}

#[tokio::test]
async fn a_limit_or_a_file_of_one_query_is_no_outage() {
    let _server = Server::take().await;
    let spills = "SET temp_file_limit = 0; SET work_mem = 64; \
                  SELECT generate_series(1, 99999) ORDER BY 1";
    assert_neither_counted_nor_retried(spills, "53400").await;
    assert_neither_counted_nor_retried("COPY users FROM 'no_such_file'", "58P01").await;
}

#[tokio::test]
async fn a_forgotten_grant_is_a_failure_that_is_not_counted() {
    let _server = Server::take().await;
    let forbidden = "SET LOCAL ROLE pg_monitor; SELECT FROM accounts";
    assert_neither_counted_nor_retried(forbidden, "42501").await;
}

#[tokio::test]
async fn a_refused_login_is_counted_and_not_retried() {
    let _server = Server::take().await;
    for options in [options().password("wrong"), options().database("missing")] {
        assert_treated(PgConnection::connect_with(&options).await, ONLY_COUNTED);
    }
}

#[tokio::test]
async fn a_session_that_ends_with_a_general_code_is_counted() {
    let _server = Server::take().await;
    let options = options().options([("no_such_setting", "1")]);
    assert_treated(PgConnection::connect_with(&options).await, IN_DOUBT);
}

/// sqlx 0.9.0 calls this a protocol error, which the rules take for the mistake of one query.
#[tokio::test]
async fn a_balancer_that_accepts_and_closes_before_tls_opens_the_breaker() {
    let _server = Server::take().await;
    let balancer = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let options = options().host("127.0.0.1").port(balancer.local_addr().unwrap().port());
    tokio::spawn(async move {
        loop {
            // It reads the request for TLS first, as unread bytes would turn the close into a reset.
            let (mut client, _) = balancer.accept().await.unwrap();
            client.read_exact(&mut [0; 8]).await.unwrap();
        }
    });
    let pool = PgPoolOptions::new().connect_lazy_with(options.ssl_mode(PgSslMode::Require));
    assert_treated(pool.acquire().await, IN_DOUBT);
    until(async || run(&pool, "SELECT 1").await.is_err() && breaker().state == State::Open).await;
}

#[tokio::test]
async fn an_exhausted_pool_is_counted_and_a_closed_one_is_not() {
    let _server = Server::take().await;
    let pool = impatient_pool();
    let held = loop {
        match pool.acquire().await {
            Err(sqlx::Error::PoolTimedOut) => {}
            result => break result.unwrap(),
        }
    };
    assert!(matches!(run(&pool, "SELECT 1").await, Err(sqlx::Error::PoolTimedOut)));
    assert_eq!(breaker().failures, 3);

    drop(held);
    pool.close().await;
    assert!(matches!(run(&pool, "SELECT 1").await, Err(sqlx::Error::PoolClosed)));
    assert_eq!((breaker().failures, breaker().ignored), (3, 1));
}

#[tokio::test]
async fn a_killed_server_opens_the_breaker_and_a_restart_closes_it() {
    let server = Server::take().await;
    let (in_flight, killed) = join!(run(&server.pool, "SELECT pg_sleep(60)"), async {
        server.until_one_waits_for("Timeout").await;
        kill()
    });
    assert_treated(in_flight, IN_DOUBT);
    assert_eq!(breaker().failures, 1, "what may have taken effect is not repeated");
    assert_treated(PgConnection::connect_with(&options()).await, BOTH);

    let pool = impatient_pool();
    let mut calls = JoinSet::new();
    for pool in vec![pool.clone(); 20] {
        calls.spawn(async move { run(&pool, "SELECT 1").await.unwrap_err() });
    }
    calls.join_all().await;
    until(async || {
        let error = run(&pool, "SELECT 1").await.unwrap_err();
        sql::unavailable(&error).map(Unavailable::kind) == Some(CircuitOpen)
    })
    .await;

    drop(killed);
    until(async || run(&server.pool, "SELECT 1").await.is_ok() && breaker().state == State::Closed)
        .await;
    recipe::transfer(&server.pool, 1, 2, 10).await.unwrap();
    assert_eq!(balances(&server.pool).await, [90, 110]);
}
