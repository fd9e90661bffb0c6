//! Shared rates with a short period, under load.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::time::sleep;

use super::{BAD, FAR, GOOD, SLOW, SimulatedReplica, World, ms, play};
use crate::RateLimit;

const RATE: u32 = 1000;

#[derive(Default)]
struct Admissions {
    /// When each token was spent, in order.
    starts: Mutex<Vec<u64>>,
    calls: AtomicU64,
}

impl Admissions {
    /// The most tokens in any second that begins in this range.
    fn most(&self, range: std::ops::Range<u64>) -> usize {
        let starts = self.starts.lock().unwrap();
        let from =
            |index: usize| starts[index..].partition_point(|&time| time < starts[index] + 1000);
        (0..starts.len())
            .filter(|&index| range.contains(&starts[index]))
            .map(from)
            .max()
            .unwrap_or(0)
    }

    /// In a second, on average.
    fn mean(&self, range: std::ops::Range<u64>) -> u64 {
        let count = self.starts.lock().unwrap().iter().filter(|time| range.contains(time)).count();
        count as u64 * 1000 / (range.end - range.start)
    }
}

fn limit(wait: u64) -> RateLimit {
    RateLimit::builder("sms").rate(RATE).wait(ms(wait)).shared(true).register().unwrap()
}

/// Has each node make so many calls a second, at random moments, with costs up to `highest_cost`.
fn drive(
    world: &Arc<World>,
    nodes: &[SimulatedReplica<RateLimit>],
    paces: &[u32],
    highest_cost: usize,
) -> Arc<Admissions> {
    let tally = Arc::<Admissions>::default();
    add_calls(world, nodes, paces, highest_cost, &tally);
    tally
}

fn add_calls(
    world: &Arc<World>,
    nodes: &[SimulatedReplica<RateLimit>],
    paces: &[u32],
    highest_cost: usize,
    tally: &Arc<Admissions>,
) {
    for (node, &pace) in nodes.iter().zip(paces) {
        let (world, limit, tally) = (Arc::clone(world), node.handle.clone(), Arc::clone(tally));
        tokio::spawn(async move {
            let mut next = tokio::time::Instant::now();
            loop {
                next += ms(1000).mul_f64(-(1.0 - fastrand::f64()).ln() / f64::from(pace));
                tokio::time::sleep_until(next).await;
                tally.calls.fetch_add(1, Relaxed);
                let cost = fastrand::usize(1..=highest_cost);
                let (world, limit, tally) =
                    (Arc::clone(&world), limit.cost(cost), Arc::clone(&tally));
                tokio::spawn(async move {
                    if limit.acquire().await.is_ok() {
                        tally.starts.lock().unwrap().extend(std::iter::repeat_n(world.now(), cost));
                    }
                });
            }
        });
    }
}

const UNEVEN: [u32; 10] = [1900, 40, 20, 10, 10, 5, 5, 5, 1, 1];

#[test]
#[ignore = "needs a server"]
fn a_busy_rate_is_never_exceeded_nearly_all_used_and_leased_in_batches() {
    let cases: [(&[u32], u64); 5] =
        [(&[400; 5], 0), (&[100; 20], 0), (&[120; 10], 0), (&UNEVEN, 0), (&[150; 10], 500)];
    for (paces, wait) in cases {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(paces.len(), || limit(wait)).await;
            let (began, tally) = (world.now(), drive(&world, &nodes, paces, 1));
            sleep(ms(12_000)).await;
            let exchanges = 100 * world.exchanges() / tally.calls.load(Relaxed);
            let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began + 2000..began + 12_000));
            println!(
                "{paces:?}: at most {most}, {mean} on average, {exchanges} exchanges in 100 calls"
            );
            assert!(most <= 1000 && mean >= 950 && exchanges < 40);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn below_the_rate_no_call_is_refused() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(6, || limit(0)).await;
        let tally = drive(&world, &nodes, &[300, 100, 50, 10, 1, 1], 1);
        sleep(ms(10_000)).await;
        assert!(tally.calls.load(Relaxed) > 4000);
        assert!(nodes.iter().all(|node| node.handle.snapshot().rejected == 0));
    });
}

#[test]
#[ignore = "needs a server"]
fn most_of_a_short_per_is_still_used() {
    for (rate, per, least) in [(200, 200, 850), (20, 20, 700)] {
        play(&[GOOD], async |world| {
            let short = || RateLimit::builder("short").rate(rate).per(ms(per)).shared(true);
            let nodes = world.nodes(3, || short().register().unwrap()).await;
            let (began, tally) = (world.now(), drive(&world, &nodes, &[500; 3], 1));
            sleep(ms(2000)).await;
            let mean = tally.mean(began..began + 2000);
            assert!(mean >= least && tally.most(0..u64::MAX) <= 1000, "{mean}");
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn a_far_server_makes_calls_wait_and_refuses_none_below_the_rate() {
    play(&[FAR], async |world| {
        let nodes = world.nodes(3, || limit(0)).await;
        let tally = drive(&world, &nodes, &[100, 20, 1], 1);
        sleep(ms(20_000)).await;
        let rejected: u64 = nodes.iter().map(|node| node.handle.snapshot().rejected).sum();
        assert!(tally.calls.load(Relaxed) > 2000 && rejected == 0, "{rejected}");
    });
}

#[test]
#[ignore = "needs a server"]
fn a_far_server_still_gives_much_of_a_busy_rate() {
    play(&[FAR], async |world| {
        let nodes = world.nodes(3, || limit(0)).await;
        let (began, tally) = (world.now(), drive(&world, &nodes, &[500; 3], 1));
        sleep(ms(20_000)).await;
        let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began..began + 20_000));
        assert!(most <= 1000 && mean >= 500, "{most} {mean}");
    });
}

#[test]
#[ignore = "needs a server"]
fn a_call_outwaits_a_frozen_server_and_takes_from_the_fraction() {
    play(&[GOOD], async |world| {
        let node = world.nodes(1, || limit(0)).await.remove(0);
        node.set_cut(true);
        let began = world.now();
        node.handle.acquire().await.unwrap();
        assert!((900..=1100).contains(&(world.now() - began)));
    });
}

#[test]
#[ignore = "needs a server"]
fn rare_calls_that_cannot_wait_find_a_token_after_the_first() {
    for rate in [RATE, 1] {
        play(&[GOOD], async |world| {
            let sms = || RateLimit::builder("sms").rate(rate).shared(true).register().unwrap();
            let node = world.nodes(1, sms).await.remove(0);
            sleep(node.handle.try_acquire().unwrap_err().retry_after().unwrap()).await;
            node.handle.try_acquire().unwrap();
            for _ in 0..if rate > 1 { 5 } else { 0 } {
                sleep(ms(20_000)).await;
                node.handle.try_acquire().unwrap();
            }
            sleep(ms(65_000)).await;
            let exchanges = world.exchanges();
            sleep(ms(120_000)).await;
            assert_eq!(world.exchanges(), exchanges);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn calls_that_wait_for_a_whole_lease_do_not_flood_the_server() {
    play(&[GOOD], async |world| {
        let scarce = || RateLimit::builder("few").rate(2).wait(ms(9000)).shared(true);
        let node = world.nodes(1, || scarce().register().unwrap()).await.remove(0);
        world.flush();
        let calls: Vec<_> = std::iter::repeat_n(node.handle.clone(), 12)
            .map(|limit| tokio::spawn(async move { limit.acquire().await }))
            .collect();
        for call in calls {
            call.await.unwrap().unwrap();
        }
        assert!(world.exchanges() <= 50, "{}", world.exchanges());
    });
}

#[test]
#[ignore = "needs a server"]
fn delays_and_costs_never_let_it_be_exceeded() {
    play(&[SLOW], async |world| {
        let nodes = world.nodes(10, || limit(300)).await;
        let (began, tally) = (world.now(), drive(&world, &nodes, &[30; 10], 20));
        sleep(ms(15_000)).await;
        let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began..began + 15_000));
        assert!(most <= 1000 && mean >= 500, "{most} {mean}");
    });
}

#[test]
#[ignore = "needs a server"]
fn lost_and_late_exchanges_keep_it_within_twice_the_rate() {
    play(&[BAD], async |world| {
        let nodes = world.nodes(10, || limit(0)).await;
        let (began, tally) = (world.now(), drive(&world, &nodes, &UNEVEN, 1));
        sleep(ms(20_000)).await;
        let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began..began + 20_000));
        assert!(most <= 2000 && (400..=1000).contains(&mean), "{most} {mean}");
    });
}

#[test]
#[ignore = "needs a server"]
fn the_first_to_rejoin_after_a_long_loss_still_counts_the_others() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(4, || limit(0)).await;
        for node in &nodes {
            node.set_cut(true);
        }
        sleep(ms(40_000)).await;
        let tally = drive(&world, &nodes, &[600; 4], 1);
        nodes[0].set_cut(false);
        sleep(ms(2900)).await;
        let status = nodes[0].fleet.status();
        assert_eq!((status.is_connected, status.replicas, status.silent), (true, 4, 3));
        assert!(tally.most(0..u64::MAX) <= 1750);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_replica_that_is_cut_off_gets_its_fraction_on_top_of_the_rate() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(4, || limit(0)).await;
        let tally = drive(&world, &nodes, &[500; 4], 1);
        sleep(ms(3000)).await;
        nodes[0].set_cut(true);
        sleep(ms(6000)).await;
        let before = nodes[0].handle.snapshot().admitted;
        sleep(ms(4000)).await;
        assert!((950..=1000).contains(&(nodes[0].handle.snapshot().admitted - before)));
        assert_eq!(nodes[1].fleet.status().silent, 1);

        nodes[0].set_cut(false);
        sleep(ms(8000)).await;
        assert!(
            nodes.iter().map(|it| it.fleet.status()).all(|it| it.is_connected && it.silent == 0)
        );
        let lately = world.now() - 4000..world.now();
        assert!(tally.most(0..u64::MAX) <= 1250 && tally.most(lately.clone()) <= 1000);
        assert!(tally.mean(lately) >= 950);
    });
}

#[test]
#[ignore = "needs a server"]
fn two_hundred_replicas_use_the_rate_and_load_the_server_in_proportion() {
    // Each replica makes as many calls, against a rate that is two thirds of them all. Then it is a flood.
    for (pace, least, most_bytes) in [(8, 970, 1_000_000), (50, 950, 1_150_000)] {
        let loads = [20, 200].map(|replicas| {
            let (load, rate) = (AtomicU64::new(0), 5 * u32::try_from(replicas).unwrap());
            play(&[GOOD], async |world| {
                let sms = || RateLimit::builder("sms").rate(rate).shared(true).register().unwrap();
                let nodes = world.nodes(replicas, sms).await;
                // A gentle start spreads the tokens over the second, so that no idle gap hides a loss.
                let tally = drive(&world, &nodes, &vec![5; replicas], 1);
                sleep(ms(1000)).await;
                add_calls(&world, &nodes, &vec![pace - 5; replicas], 1, &tally);
                sleep(ms(1000)).await;
                let (began, bytes) = (world.now(), world.redis.bytes());
                sleep(ms(5000)).await;
                load.store((world.redis.bytes() - bytes) / 5, Relaxed);
                let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began..began + 5000));
                println!("{replicas} at {pace}: at most {most}, {mean} on average, {load:?} bytes a second");
                assert!(most <= rate as usize && (replicas < 200 || mean >= least));
            });
            load.into_inner()
        });
        assert!(loads[1] <= most_bytes && loads[1] <= 11 * loads[0], "{loads:?}");
    }
}

#[test]
#[ignore = "needs a server"]
fn the_rate_is_there_for_the_rest_when_most_replicas_are_killed() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(50, || limit(0)).await;
        let _all = drive(&world, &nodes[2..], &[30; 48], 1);
        let tally = drive(&world, &nodes, &[700; 2], 1);
        sleep(ms(2000)).await;
        nodes[2..].iter().for_each(|node| node.set_cut(true));
        sleep(ms(8000)).await;
        assert!(tally.mean(world.now() - 6000..world.now()) >= 950);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_few_replicas_of_a_large_fleet_can_use_it_all() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(100, || limit(0)).await;
        let tally = drive(&world, &nodes, &[700; 2], 1);
        sleep(ms(8000)).await;
        assert!(tally.mean(world.now() - 6000..world.now()) >= 950);
    });
}

#[test]
#[ignore = "needs a server"]
fn an_expensive_call_that_waits_is_served_among_cheap_ones_elsewhere() {
    for cheap_wait in [0, 500] {
        play(&[GOOD], async |world| {
            let limit = |wait| RateLimit::builder("sms").rate(100).wait(ms(wait)).shared(true);
            let cheap = world.nodes(4, || limit(cheap_wait).register().unwrap()).await;
            let expensive = world.nodes(2, || limit(5000).register().unwrap()).await;
            let tally = drive(&world, &cheap, &[60; 4], 1);
            for _ in 0..3 {
                sleep(ms(2000)).await;
                let [one, other] = [0, 1].map(|index| expensive[index].handle.cost(60));
                tokio::try_join!(one.acquire(), other.acquire()).unwrap();
            }
            sleep(ms(6000)).await;
            assert!(tally.mean(world.now() - 4000..world.now()) >= 90);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn a_call_each_second_that_cannot_wait_is_admitted_but_for_the_first() {
    play(&[GOOD], async |world| {
        let five = || RateLimit::builder("sms").rate(5).shared(true).register().unwrap();
        let (nodes, mut admitted) = (world.nodes(4, five).await, Vec::new());
        for _ in 0..10 {
            admitted.push(nodes[0].handle.try_acquire().is_ok());
            sleep(ms(1000)).await;
        }
        assert_eq!(admitted, (0..10).map(|call| call > 0).collect::<Vec<_>>());
    });
}

#[test]
#[ignore = "needs a server"]
fn it_holds_and_is_used_when_the_servers_clock_jumps() {
    for skew in [-120, 120] {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(3, || limit(0)).await;
            let tally = drive(&world, &nodes, &[500; 3], 1);
            sleep(ms(2000)).await;
            world.skew(skew);
            sleep(ms(5000)).await;
            let (most, mean) =
                (tally.most(0..u64::MAX), tally.mean(world.now() - 5000..world.now()));
            assert!(most <= if skew < 0 { 1000 } else { 1100 } && mean >= 900, "{most} {mean}");
        });
    }
}
