//! Shared rates.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::support::replica::{Replica, are_together};
use crate::support::server::Server;
use crate::support::service::Outbox;
use crate::support::{ms, throughout, until};

/// Each replica makes so many calls a second, against a rate of 1,000.
fn holds_and_is_used(paces: &[u32]) {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), paces.len());
    let (began, outbox) = (Instant::now(), Arc::<Outbox>::default());
    for (replica, &pace) in replicas.iter().zip(paces) {
        replica.send_sms(pace, &outbox);
    }
    // Each exchange for tokens has one `GET`.
    let counts = || [outbox.sent() as u64, outbox.calls.load(Relaxed), server.commands()["get"]];
    // The first second has the whole rate to spend. A busy machine can spoil any later stretch.
    until(|| outbox.sent() > 1000);
    until(|| {
        let (start, before) = (Instant::now(), counts());
        throughout(ms(4000), || replicas.iter().all(Replica::is_connected));
        let (after, took) = (counts(), start.elapsed());
        let [sent, calls, exchanges] = [0, 1, 2].map(|index| after[index] - before[index]);
        println!("{sent} of {calls} calls and {exchanges} exchanges in {took:?}");
        ms(sent) >= took * 95 / 100 && 5 * exchanges <= calls
    });
    drop(replicas);
    let most = outbox.most_in_a_second(began);
    assert!((950..=1000).contains(&most), "{most}");
}

#[test]
#[ignore = "needs a server"]
fn with_even_traffic_it_is_never_exceeded_nearly_all_used_and_leased_in_batches() {
    holds_and_is_used(&[400; 5]);
}

#[test]
#[ignore = "needs a server"]
fn with_uneven_traffic_it_is_never_exceeded_nearly_all_used_and_leased_in_batches() {
    holds_and_is_used(&[1900, 40, 20, 10, 5, 1]);
}

#[test]
#[ignore = "needs a server"]
fn what_a_replica_has_spent_outlasts_a_flush_and_its_leaving() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 2);
    until(|| replicas[0].post(90));
    server.run(&["FLUSHALL"]);
    until(|| server.get(&["EXISTS", "resilience:{shop}:2:rate:-:letters"]));
    until(|| are_together(&replicas));
    let newcomer = Replica::join(&server.url());
    replicas[0].leave();
    until(|| newcomer.list().unwrap().len() == 2);
    assert!(!newcomer.post(11));
    until(|| newcomer.post(10));
}

#[test]
#[ignore = "needs a server"]
fn the_rate_is_there_for_the_rest_when_most_replicas_are_killed() {
    let server = Server::start();
    let (mut replicas, earlier) = (Replica::several(&server.url(), 10), Arc::<Outbox>::default());
    replicas[2..].iter().for_each(|replica| replica.send_sms(150, &earlier));
    until(|| earlier.sent() > 1500);
    replicas.truncate(2);
    let outbox = Arc::<Outbox>::default();
    for replica in &replicas {
        replica.send_sms(700, &outbox);
    }
    until(|| replicas[0].fleet.status().silent == 8);
    let since = Instant::now();
    until(|| outbox.most_in_a_second(since) >= 900);
    assert_eq!(replicas[0].fleet.status().replicas, 10);
}
