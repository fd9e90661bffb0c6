//! Nanoseconds a call, for annotated functions and their peers. An argument selects the rows whose
//! names contain it.

mod dependency;
mod harness;
mod peers;

use std::time::Duration;

use dependency::{Reply, dependency};
use harness::{Calls, Row, calls};
use peers::Peer;
use resilience_core::{
    Priority, bulkhead, circuit_breaker, failover, fallback, hedge, rate_limit, retry, timeout,
};

/// A row for a function with these attributes, around `dependency::<FAIL_EVERY, YIELDS>`.
macro_rules! row {
    ($case:expr, threads: $threads:literal, body: <$fail_every:literal, $yields:literal>, $n:ident: $(#[$attribute:meta])+, $peers:expr) => {{
        $(#[$attribute])+
        async fn ours($n: u64) -> Reply {
            dependency::<$fail_every, $yields>($n).await
        }
        row($case, $threads, $fail_every, calls(dependency::<$fail_every, $yields>), calls(ours), $peers)
    }};
}

fn row(
    case: &str,
    threads: usize,
    fail_every: u32,
    bare: Calls,
    ours: Calls,
    peers: Vec<Peer>,
) -> Row {
    let ok_share = if fail_every == 0 { 1.0 } else { 1.0 - 1.0 / f64::from(fail_every) };
    Row { case: case.into(), threads, ok_share, bare, ours, peers, simpler: None }
}

macro_rules! breaker {
    ($case:literal, threads: $threads:literal, body: <$fail_every:literal, $yields:literal>) => {
        row!($case, threads: $threads, body: <$fail_every, $yields>,
            n: #[circuit_breaker(window = 100, cooldown = "1h")],
            peers::breakers::<$fail_every, $yields>())
    };
}

macro_rules! automatic {
    ($case:literal, threads: $threads:literal, yields: $yields:literal) => {
        row!($case, threads: $threads, body: <0, $yields>, n: #[circuit_breaker],
            peers::breakers::<0, $yields>())
    };
}

/// It is compared with our own bulkhead with a fixed limit.
macro_rules! bulkhead_variant {
    ($case:literal, yields: $yields:literal, $n:ident: #[$attribute:meta]) => {{
        #[bulkhead(max = 40)]
        async fn fixed(n: u64) -> Reply {
            dependency::<0, $yields>(n).await
        }
        Row { simpler: Some(("a bulkhead with `max = 40`", calls(fixed))),
            ..row!($case, threads: 1, body: <0, $yields>, $n: #[$attribute], Vec::new()) }
    }};
}

/// It is compared with our own timeout.
macro_rules! hedged {
    ($case:literal, yields: $yields:literal) => {{
        #[timeout("2s")]
        async fn timed(n: u64) -> Reply {
            dependency::<0, $yields>(n).await
        }
        Row { simpler: Some(("`#[timeout]`", calls(timed))),
            ..row!($case, threads: 1, body: <0, $yields>, n: #[hedge(idempotent, after = "2s")], Vec::new()) }
    }};
}

/// It is compared with our own keyed breaker, which it puts in front of each target.
fn failover_row() -> Row {
    #[circuit_breaker(key = "first")]
    async fn keyed(n: u64) -> Reply {
        dependency::<0, false>(n).await
    }
    Row {
        simpler: Some(("a keyed breaker alone", calls(keyed))),
        ..row!("Failover that is not needed", threads: 1, body: <0, false>,
        n: #[failover(over = ["first", "second"], as = host)] #[circuit_breaker(key = host)], Vec::new())
    }
}

macro_rules! stack {
    ($case:literal, threads: $threads:literal, yields: $yields:literal) => {
        row!($case, threads: $threads, body: <0, $yields>,
            n: #[fallback(value = 0)] #[retry(idempotent)] #[circuit_breaker(window = 100)] #[bulkhead(max = 40)] #[timeout("2s")],
            peers::stacks::<$yields>())
    };
}

macro_rules! keyed {
    ($case:literal, $keys:literal) => {
        row!($case, threads: 1, body: <0, false>,
            n: #[circuit_breaker(key = n % $keys, max_keys = $keys)],
            peers::keyed_breakers($keys))
    };
}

macro_rules! stale {
    ($case:literal, $entries:literal) => {
        row!($case, threads: 1, body: <0, false>,
            n: #[fallback(stale = "5m", capacity = $entries, skip(n), scope = n % $entries, ignore = |_| false)],
            Vec::new())
    };
}

fn rows() -> Vec<Row> {
    vec![
        automatic!("Bare `#[circuit_breaker]`, one thread", threads: 1, yields: false),
        automatic!("Bare `#[circuit_breaker]`, two threads", threads: 2, yields: false),
        automatic!("Bare `#[circuit_breaker]`, `Pending` once", threads: 1, yields: true),
        breaker!("Healthy breaker, one thread", threads: 1, body: <0, false>),
        breaker!("Healthy breaker, two threads", threads: 2, body: <0, false>),
        breaker!("10% failures", threads: 1, body: <10, false>),
        breaker!("1% failures, two threads", threads: 2, body: <100, false>),
        breaker!("Healthy breaker, `Pending` once", threads: 1, body: <0, true>),
        row!("Bulkhead", threads: 1, body: <0, false>, n: #[bulkhead(max = 40)], peers::bulkheads()),
        bulkhead_variant!("Adaptive bulkhead", yields: false, n: #[bulkhead(adaptive)]),
        bulkhead_variant!("Adaptive bulkhead, `Pending` once", yields: true, n: #[bulkhead(adaptive)]),
        bulkhead_variant!("Bulkhead with a priority", yields: false,
            n: #[bulkhead(max = 40, priority = Priority::High)]),
        bulkhead_variant!("Bulkhead with `fair`", yields: false,
            n: #[bulkhead(max = 40, fair = n % 1024)]),
        bulkhead_variant!("Bulkhead with `fair`, `Pending` once", yields: true,
            n: #[bulkhead(max = 40, fair = n % 1024)]),
        hedged!("Hedge that is not needed", yields: false),
        hedged!("Hedge that is not needed, `Pending` once", yields: true),
        failover_row(),
        stack!("Five policies, one thread", threads: 1, yields: false),
        stack!("Five policies, two threads", threads: 2, yields: false),
        stack!("Five policies, `Pending` once", threads: 1, yields: true),
        Row {
            bare: calls(dependency::<0, false>),
            ..breaker!("Refusal while open", threads: 1, body: <1, false>)
        },
        row!("Time window", threads: 1, body: <0, false>,
            n: #[circuit_breaker(window = "30s")], peers::time_windows()),
        row!("Time window, two threads", threads: 2, body: <0, false>,
            n: #[circuit_breaker(window = "30s")], peers::time_windows()),
        row!("With `slow_call`", threads: 1, body: <0, false>,
            n: #[circuit_breaker(window = 100, slow_call = "2s")], peers::slow_call()),
        row!("Rate limit", threads: 1, body: <0, false>,
            n: #[rate_limit(rate = 1_000_000_000)], peers::rate_limits()),
        row!("Breaker with 1,000 string keys", threads: 1, body: <0, false>,
            n: #[circuit_breaker(key = peers::host())], peers::breakers_by_host()),
        row!("Breaker with 1,000 string keys, two threads", threads: 2, body: <0, false>,
            n: #[circuit_breaker(key = peers::host())], peers::breakers_by_host()),
        row!("Rate limit with 1,000 string keys", threads: 1, body: <0, false>,
            n: #[rate_limit(rate = 1_000_000_000, key = peers::host())], peers::rate_limits_by_host()),
        row!("Rate limit with 1,000 string keys, a computed `rate` and `settle`", threads: 1, body: <0, false>,
            n: #[rate_limit(rate = n | 1 << 40, key = peers::host(), cost = 8, settle = |_| 1)], Vec::new()),
        keyed!("Breaker with 1,000 keys", 1_000),
        keyed!("Breaker with 100,000 keys", 100_000),
        row!("A new key on each call, `max_keys = 1000`", threads: 1, body: <0, false>,
            n: #[circuit_breaker(key = n, max_keys = 1_000)], Vec::new()),
        row!("No key evictable, `max_keys = 1000`", threads: 1, body: <0, false>,
            n: #[rate_limit(rate = 1_000_000_000, per = "1h", key = n + 1_000_000, max_keys = 1_000)], Vec::new()),
        stale!("Keeping 1,000 stale values", 1_000),
        stale!("Keeping 100,000 stale values", 100_000),
    ]
}

fn main() {
    let filter =
        std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_default();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_time()
        .build()
        .unwrap();
    // With no nearer timer, as a busy service always has, each timeout would wake the timer thread.
    runtime.spawn(async {
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    });
    let _runtime = runtime.enter();

    Row::print(&rows(), &filter, |_| ());
}
