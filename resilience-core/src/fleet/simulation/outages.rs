//! Shared breakers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use tokio::time::sleep;

use super::{BAD, GOOD, SLOW, SimulatedReplica, World, ms, play};
use crate::{CircuitBreaker, Control, Mode, Reason, State};

/// The dependency, as one replica reaches it.
#[derive(Default)]
struct Path {
    is_down: AtomicBool,
    failed: AtomicU64,
}

struct Caller {
    breaker: CircuitBreaker,
    path: Arc<Path>,
}

impl Caller {
    /// It makes a call about every so many milliseconds.
    fn start(breaker: CircuitBreaker, pause: u64) -> Self {
        let caller = Self { breaker: breaker.clone(), path: Arc::default() };
        let path = Arc::clone(&caller.path);
        tokio::spawn(async move {
            sleep(ms(fastrand::u64(..pause))).await;
            loop {
                match breaker.try_acquire() {
                    Ok(permit) if path.is_down.load(Relaxed) => {
                        path.failed.fetch_add(1, Relaxed);
                        permit.failure();
                    }
                    Ok(permit) => permit.success(),
                    Err(_) => {}
                }
                sleep(ms(pause)).await;
            }
        });
        caller
    }
}

fn breaker(is_shared: bool) -> CircuitBreaker {
    CircuitBreaker::builder("payment").shared(is_shared).register().unwrap()
}

fn set_down(nodes: &[SimulatedReplica<Caller>], is_down: bool) {
    for node in nodes {
        node.handle.path.is_down.store(is_down, Relaxed);
    }
}

fn failed(nodes: &[SimulatedReplica<Caller>]) -> u64 {
    nodes.iter().map(|node| node.handle.path.failed.load(Relaxed)).sum()
}

fn closed(nodes: &[SimulatedReplica<Caller>]) -> usize {
    nodes.iter().filter(|node| node.handle.breaker.state() == State::Closed).count()
}

/// The milliseconds until it holds.
async fn until(world: &World, condition: impl Fn() -> bool) -> u64 {
    let began = world.now();
    while !condition() {
        assert!(world.now() - began < 100_000, "it never came to that");
        sleep(ms(10)).await;
    }
    world.now() - began
}

#[test]
#[ignore = "needs a server"]
fn quiet_replicas_open_together_after_half_of_the_calls() {
    play(&[GOOD, SLOW, BAD], async |world| {
        let mut results = Vec::new();
        for is_shared in [true, false] {
            let nodes = world.nodes(20, || Caller::start(breaker(is_shared), 1000)).await;
            sleep(ms(if is_shared { 20_000 } else { 25_000 })).await;
            set_down(&nodes, true);
            results.push((until(&world, || closed(&nodes) == 0).await, failed(&nodes)));
        }
        let [(took, together), (_, alone)] = results[..] else { unreachable!() };
        assert!(took <= 6000 && 2 * together <= alone, "{took} ms, {together} of {alone}");
    });
}

#[test]
#[ignore = "needs a server"]
fn a_job_that_fails_on_every_replica_opens_none() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(5, || Caller::start(breaker(true), 500)).await;
        sleep(ms(20_000)).await;
        for node in &nodes {
            Caller::start(node.handle.breaker.clone(), 100).path.is_down.store(true, Relaxed);
        }
        sleep(ms(60_000)).await;
        for snapshot in nodes.iter().map(|node| node.handle.breaker.snapshot()) {
            assert!(snapshot.failures > 500 && snapshot.rejected == 0, "{snapshot:?}");
        }
    });
}

#[test]
#[ignore = "needs a server"]
fn in_a_long_outage_the_fleet_probes_like_one_replica_and_then_all_close() {
    play(&[GOOD, BAD], async |world| {
        let lone = world.nodes(1, || Caller::start(breaker(false), 100)).await;
        let nodes = world.nodes(10, || Caller::start(breaker(true), 100)).await;
        set_down(&lone, true);
        set_down(&nodes, true);
        sleep(ms(5000)).await;
        let before = (failed(&lone), failed(&nodes));
        sleep(ms(120_000)).await;
        let probes = (failed(&lone) - before.0, failed(&nodes) - before.1);
        println!("probes alone and together: {probes:?}");
        assert!(probes.1 <= probes.0 * if world.network.mishaps > 0 { 3 } else { 1 } + 50);

        let newcomer = world.node(|| Caller::start(breaker(true), 60_000)).await;
        until(&world, || newcomer.handle.breaker.state() == State::Open).await;
        assert!(matches!(newcomer.handle.breaker.snapshot().reason, Some(Reason::Fleet { .. })));

        set_down(&nodes, false);
        assert!(until(&world, || closed(&nodes) > 0).await <= 12_000);
        assert!(
            until(&world, || closed(&nodes) == nodes.len()).await
                <= if world.network.mishaps > 0 { 12_000 } else { 2000 }
        );
        sleep(ms(10_000)).await;
        assert_eq!(closed(&nodes), nodes.len());
    });
}

#[test]
#[ignore = "needs a server"]
fn the_fleets_reset_ends_its_outage_for_newcomers_too_and_it_can_open_again() {
    play(&[GOOD], async |world| {
        let mut nodes = world.nodes(3, || Caller::start(breaker(true), 100)).await;
        set_down(&nodes, true);
        sleep(ms(30_000)).await;
        nodes[0].fleet.hold("payment", Control::new(Mode::ForcedOpen)).await.unwrap();
        sleep(ms(1000)).await;
        set_down(&nodes, false);
        nodes[0].fleet.reset("payment").await.unwrap();
        sleep(ms(1000)).await;
        nodes.push(world.node(|| Caller::start(breaker(true), 600_000)).await);
        sleep(ms(2000)).await;
        assert_eq!(closed(&nodes), 4);

        set_down(&nodes, true);
        assert!(until(&world, || closed(&nodes) == 0).await <= 10_000);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_minority_with_a_broken_network_opens_only_its_own() {
    play(&[GOOD, SLOW], async |world| {
        // They are the busiest, so the pooled calls meet the rule.
        let mut nodes = world.nodes(2, || Caller::start(breaker(true), 10)).await;
        nodes.extend(world.nodes(3, || Caller::start(breaker(true), 400)).await);
        set_down(&nodes[..2], true);
        for _ in 0..300 {
            sleep(ms(100)).await;
            assert_eq!(closed(&nodes[2..]), 3);
        }
        assert_eq!(closed(&nodes[..2]), 0);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_busy_minority_does_not_outvote_quiet_replicas() {
    play(&[GOOD], async |world| {
        let broken = world.nodes(2, || Caller::start(breaker(true), 10)).await;
        let quiet = world.nodes(3, || Caller::start(breaker(true), 6000)).await;
        sleep(ms(6000)).await;
        set_down(&broken, true);
        for _ in 0..200 {
            sleep(ms(100)).await;
            assert_eq!(closed(&quiet), 3);
        }
        assert_eq!(closed(&broken), 0);
    });
}

#[test]
#[ignore = "needs a server"]
fn failing_keys_do_not_pile_up_without_the_server() {
    play(&[GOOD], async |world| {
        let hosts = || CircuitBreaker::builder("hosts").shared(true).keyed().register().unwrap();
        let node = world.node(hosts).await;
        node.set_cut(true);
        sleep(ms(2000)).await;
        node.handle.for_key("dead.example").try_acquire().unwrap().failure();
        sleep(ms(2000)).await;
        assert_eq!(node.fleet.member.link.breakers.take(), []);
    });
}

#[test]
#[ignore = "needs a server"]
fn one_broken_replica_opens_nobody_else_and_delays_no_recovery() {
    play(&[GOOD, SLOW], async |world| {
        let broken = world.nodes(1, || Caller::start(breaker(true), 10)).await;
        let idle = world.nodes(1, || Caller::start(breaker(true), 1 << 40)).await;
        set_down(&broken, true);
        sleep(ms(60_000)).await;
        assert_eq!((closed(&broken), closed(&idle)), (0, 1));

        let nodes = world.nodes(3, || Caller::start(breaker(true), 100)).await;
        set_down(&nodes, true);
        sleep(ms(16_000)).await;
        assert_eq!(closed(&idle), 0);
        set_down(&nodes, false);
        // One cooldown at this age, and the rounds that spread the word.
        assert!(until(&world, || closed(&nodes) == 3).await <= 3000);
        sleep(ms(20_000)).await;
        assert_eq!((closed(&broken), closed(&nodes)), (0, 3));
    });
}

#[test]
#[ignore = "needs a server"]
fn without_the_server_each_probes_and_closes_by_itself() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(5, || Caller::start(breaker(true), 100)).await;
        set_down(&nodes, true);
        sleep(ms(10_000)).await;
        for node in &nodes {
            node.set_cut(true);
        }
        set_down(&nodes, false);
        assert!(until(&world, || closed(&nodes) == 5).await <= 3000);
        assert!(nodes.iter().all(|node| !node.fleet.status().is_connected));
    });
}

#[test]
#[ignore = "needs a server"]
fn a_key_opens_everywhere_alone_and_is_not_named_on_the_server() {
    play(&[GOOD], async |world| {
        let hosts = || CircuitBreaker::builder("hosts").shared(true).keyed().register().unwrap();
        let nodes = world
            .nodes(8, || {
                ["dead.example", "fine.example"].map(|key| Caller::start(hosts().for_key(key), 500))
            })
            .await;
        nodes[..6].iter().for_each(|node| node.handle[0].path.is_down.store(true, Relaxed));
        let open = |key: usize| {
            nodes.iter().filter(|node| node.handle[key].breaker.state() != State::Closed).count()
        };
        assert!(until(&world, || open(0) == 8).await <= 4000);
        assert_eq!(open(1), 0);
        let keys: Vec<String> = world.redis.get(&["KEYS", "*"]);
        assert_eq!(keys.iter().filter(|key| key.contains(":outage:")).count(), 1);
        assert!(keys.iter().all(|key| !key.contains("example")));
    });
}

#[test]
#[ignore = "needs a server"]
fn a_broken_minority_cannot_outvote_replicas_that_are_far_or_have_yet_to_reconnect() {
    for (distance, loses_data) in [(400, false), (0, false), (0, true)] {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(6, || Caller::start(breaker(true), 50)).await;
            let (broken, healthy) = nodes.split_at(2);
            for node in healthy {
                node.wire.distance.store(distance, Relaxed);
                node.set_cut(distance == 0);
            }
            if loses_data {
                world.flush();
            }
            set_down(broken, true);
            sleep(ms(8000)).await;
            for node in healthy {
                node.set_cut(false);
            }
            sleep(ms(20_000)).await;
            assert_eq!(closed(broken), 0);
            assert!(healthy.iter().all(|node| node.handle.breaker.snapshot().rejected == 0));
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn an_outage_ends_on_time_when_the_servers_clock_jumps() {
    for skew in [-120, 120] {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(4, || Caller::start(breaker(true), 100)).await;
            set_down(&nodes, true);
            sleep(ms(10_000)).await;
            world.skew(skew);
            set_down(&nodes, false);
            assert!(until(&world, || closed(&nodes) == 4).await <= 4000);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn a_replica_with_many_failing_keys_still_has_its_say_and_the_others_do_not_hear_of_those() {
    play(&[GOOD], async |world| {
        let hosts = || CircuitBreaker::builder("hosts").shared(true).keyed().register().unwrap();
        let nodes = world.nodes(5, hosts).await;
        for (number, node) in nodes.iter().enumerate().skip(2) {
            for key in 0..1000 {
                node.handle.for_key((number, key)).try_acquire().unwrap().failure();
            }
        }
        sleep(ms(1000)).await;
        let notices = || world.redis.get::<Vec<String>>(&["HVALS", "resilience:{shop}:2:state"]);
        assert!(notices().iter().all(|it| !it.contains("since")));

        let callers: Vec<_> =
            nodes.iter().map(|node| Caller::start(node.handle.for_key("x"), 100)).collect();
        for caller in &callers[..2] {
            caller.path.is_down.store(true, Relaxed);
        }
        for _ in 0..20 {
            sleep(ms(250)).await;
            assert!(notices().iter().all(|it| !it.contains("voters")));
        }
        assert!(notices().iter().any(|it| it.contains("since")));
    });
}
