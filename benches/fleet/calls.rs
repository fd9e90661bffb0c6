//! Nanoseconds for a healthy call through a shared breaker. It is compared with the same breaker, unshared.

use resilience_core::{Fleet, circuit_breaker, registry};

use crate::dependency::{Reply, dependency};
use crate::harness::{Row, calls};
use crate::server::Server;

macro_rules! row {
    ($case:literal, threads: $threads:literal, yields: $yields:literal) => {{
        #[circuit_breaker(name = $case, shared)]
        async fn shared(n: u64) -> Reply {
            dependency::<0, $yields>(n).await
        }
        #[circuit_breaker]
        async fn local(n: u64) -> Reply {
            dependency::<0, $yields>(n).await
        }
        Row {
            case: $case.into(),
            threads: $threads,
            ok_share: 1.0,
            bare: calls(dependency::<0, $yields>),
            ours: calls(shared),
            peers: Vec::new(),
            simpler: Some(("not shared", calls(local))),
        }
    }};
}

pub fn print(filter: &str) {
    let server = Server::start();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
    let fleet = runtime.block_on(registry().join(Fleet::new(&server.url(), "calls").unwrap()));
    let _runtime = runtime.enter();

    let rows = [
        row!("Shared breaker", threads: 1, yields: false),
        row!("Shared breaker, `Pending` once", threads: 1, yields: true),
        row!("Shared breaker, after a failure", threads: 1, yields: false),
        row!("Shared breaker, two threads, after a failure", threads: 2, yields: false),
    ];
    Row::print(&rows, filter, |row| {
        if row.case.ends_with("after a failure") {
            // The fleet collects its counts for the next minute.
            registry().circuit_breaker(&row.case).unwrap().try_acquire().unwrap().failure();
        }
    });
    assert!(fleet.status().is_connected);
}
