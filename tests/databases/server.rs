//! The PostgreSQL that `.ci/checks/postgres.sh` has started.

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use resilience_core::testing::{Isolation, isolate};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Executor, PgPool};
use tokio::sync::{Mutex, MutexGuard};

/// One test at a time has the server, with fresh tables and a fresh registry.
pub struct Server {
    pub pool: PgPool,
    _isolation: Isolation,
    _turn: MutexGuard<'static, ()>,
}

const TABLES: &str = "
    DROP TABLE IF EXISTS users, accounts;
    CREATE TABLE users (email varchar(20) PRIMARY KEY);
    CREATE TABLE accounts (id bigint PRIMARY KEY, cents bigint NOT NULL CHECK (cents >= 0));
    INSERT INTO accounts VALUES (1, 100), (2, 100);";

impl Server {
    pub async fn take() -> Self {
        static TURN: Mutex<()> = Mutex::const_new(());
        let turn = TURN.lock().await;
        let pool = PgPoolOptions::new().connect_with(options()).await.unwrap();
        pool.execute(TABLES).await.unwrap();
        Self { pool, _isolation: isolate(), _turn: turn }
    }

    /// Until a session waits for this kind of thing, as `pg_stat_activity` names it.
    pub async fn until_one_waits_for(&self, kind: &str) {
        let query = "SELECT FROM pg_stat_activity WHERE wait_event_type = $1 AND state = 'active'";
        until(async || {
            sqlx::query(query).bind(kind).fetch_optional(&self.pool).await.unwrap().is_some()
        })
        .await;
    }
}

pub fn options() -> PgConnectOptions {
    let dir = env::var("POSTGRES_DIR").expect("run these tests with `bash .ci/checks/postgres.sh`");
    fs::read_to_string(format!("{dir}/url")).unwrap().trim().parse().unwrap()
}

/// The server is down until this is dropped.
pub struct Killed;

pub fn kill() -> Killed {
    control("kill");
    Killed
}

impl Drop for Killed {
    fn drop(&mut self) {
        control("start");
    }
}

fn control(verb: &str) {
    assert!(Command::new("bash").args(["postgres.sh", verb]).status().unwrap().success());
}

pub async fn until(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), wait).await.expect("the condition never held");
}
