//! A small service that uses every policy and every form of fallback.

use std::io::{Error, ErrorKind, Result};
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use resilience_core::{
    Fleet, Membership, bulkhead, circuit_breaker, failover, fallback, hedge, rate_limit, registry,
    retry, timeout,
};
use tokio::time::sleep;

pub const AWKWARD_NAME: &str = "a \"b\" \\n\n<script>é</script>";

/// What the dependency does.
#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Good,
    Slow,
    Bad,
    Declined,
    Never,
}

async fn answer(reply: Reply) -> Result<u32> {
    match reply {
        Reply::Good => Ok(1),
        Reply::Slow => sleep(Duration::from_secs(2)).map(|()| Ok(1)).await,
        Reply::Bad => Err(Error::other("down")),
        Reply::Declined => Err(ErrorKind::PermissionDenied.into()),
        Reply::Never => std::future::pending().await,
    }
}

fn is_declined(error: &Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied
}

#[circuit_breaker(name = "payment", window = 10, cooldown = "30s", probes = 1, slow_call = "1s",
                  ignore = is_declined)]
pub async fn charge(reply: Reply) -> Result<u32> {
    answer(reply).await
}

#[circuit_breaker(name = "hosts", key = host, window = 1, cooldown = "30s", probes = 1, max_keys = 50)]
pub async fn fetch(host: &str, reply: Reply) -> Result<u32> {
    answer(reply).await
}

#[circuit_breaker(name = "search", hang = "1s", failure_rate = 50)]
pub async fn look_up(reply: Reply) -> Result<u32> {
    answer(reply).await
}

/// Calls that their callers drop after two seconds without an answer.
pub async fn look_up_in_vain(calls: usize) {
    let give_up = |_| tokio::time::timeout(Duration::from_secs(2), look_up(Reply::Never));
    join_all((0..calls).map(give_up)).await;
}

#[circuit_breaker(name = AWKWARD_NAME)]
pub async fn awkward() -> Result<u32> {
    answer(Reply::Good).await
}

#[failover(name = "suggest", over = [Reply::Good], as = reply)]
#[hedge(name = "suggest", idempotent, after = "1s")]
#[allow(dead_code, reason = "only its metrics matter")]
async fn suggest() -> Result<u32> {
    answer(reply).await
}

#[bulkhead(name = "reports", max = 5, wait = "1h", queue = 2)]
pub async fn report(reply: Reply) -> Result<u32> {
    answer(reply).await
}

#[rate_limit(name = "mail", rate = 3, per = "1m", wait = "90s")]
pub async fn mail() -> Result<u32> {
    answer(Reply::Good).await
}

#[timeout(name = "search", after = "1s")]
pub async fn search(reply: Reply) -> Result<u32> {
    answer(reply).await
}

#[retry(name = "stock", attempts = 2, delay = "1ms", jitter = 0)]
pub async fn stock(failures: &std::cell::Cell<u32>) -> Result<u32> {
    let left = failures.replace(failures.get().saturating_sub(1));
    answer(if left > 0 { Reply::Bad } else { Reply::Good }).await
}

#[fallback(stale = "1h", value = 0, skip(reply), scope = (), ignore = is_declined)]
pub async fn price(sku: u32, reply: Reply) -> Result<u32> {
    answer(reply).await.map(|cents| cents + sku)
}

#[fallback(fn = no_rating)]
pub async fn rating() -> Result<u32> {
    answer(Reply::Bad).await
}

fn no_rating() -> u32 {
    0
}

#[fallback(error = |_| Error::other("try later"))]
#[timeout("1s")]
pub async fn refund() -> Result<u32> {
    answer(Reply::Never).await
}

pub async fn charge_times(count: usize, reply: Reply) {
    for _ in 0..count {
        let _ = charge(reply).await;
    }
}

/// Some of everything, ending with `payment` open.
pub async fn have_a_bad_day() {
    charge_times(4, Reply::Good).await;
    charge_times(6, Reply::Bad).await;
    charge_times(3, Reply::Good).await;
    let _ = fetch("a.example", Reply::Bad).await;
    let _ = (awkward().await, report(Reply::Good).await, mail().await);
    let _ = (search(Reply::Never).await, stock(&1.into()).await);
    let _ = (price(1, Reply::Bad).await, rating().await, refund().await);
}

/// Joins a fleet of three, whose server never answers while the listener is kept.
pub async fn join_in_vain() -> (Membership, TcpListener) {
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let fleet = Fleet::new(&format!("redis://{}", server.local_addr().unwrap()), "shop").unwrap();
    (registry().join(fleet.replicas(3)).await, server)
}

pub fn payment() -> resilience_core::CircuitBreaker {
    registry().circuit_breaker("payment").unwrap()
}
