//! Shared rates.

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

/// Has each node make so many calls a second, at random moments, with costs up to `dearest`.
fn drive(
    world: &Arc<World>,
    nodes: &[SimulatedReplica<RateLimit>],
    paces: &[u32],
    dearest: usize,
) -> Arc<Admissions> {
    let tally = Arc::<Admissions>::default();
    for (node, &pace) in nodes.iter().zip(paces) {
        let (world, limit, tally) = (Arc::clone(world), node.handle.clone(), Arc::clone(&tally));
        tokio::spawn(async move {
            let mut next = tokio::time::Instant::now();
            loop {
                next += ms(1000).mul_f64(-(1.0 - fastrand::f64()).ln() / f64::from(pace));
                tokio::time::sleep_until(next).await;
                tally.calls.fetch_add(1, Relaxed);
                let cost = fastrand::usize(1..=dearest);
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
    tally
}

const UNEVEN: [u32; 10] = [1900, 40, 20, 10, 10, 5, 5, 5, 1, 1];

#[test]
fn a_busy_rate_is_never_exceeded_nearly_all_used_and_leased_in_batches() {
    let cases: [(&[u32], u64); 5] =
        [(&[400; 5], 0), (&[100; 20], 0), (&[120; 10], 0), (&UNEVEN, 0), (&[150; 10], 500)];
    for (paces, wait) in cases {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(paces.len(), || limit(wait)).await;
            let (began, tally) = (world.now(), drive(&world, &nodes, paces, 1));
            sleep(ms(12_000)).await;
            // Only an exchange for tokens ends with one.
            let exchanges = 100 * world.count(&["HGET"]) / tally.calls.load(Relaxed);
            let (most, mean) = (tally.most(0..u64::MAX), tally.mean(began + 2000..began + 12_000));
            println!(
                "{paces:?}: at most {most}, {mean} on average, {exchanges} exchanges in 100 calls"
            );
            assert!(most <= 1000 && mean >= 850 && exchanges < 10);
        });
    }
}

#[test]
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
fn rare_calls_that_cannot_wait_find_a_turn_after_the_first() {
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
            let exchanges = world.count(&["HGET"]);
            sleep(ms(120_000)).await;
            assert_eq!(world.count(&["HGET"]), exchanges);
        });
    }
}

#[test]
fn dear_turns_are_not_kept_at_hand_for_an_idle_replica() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(2, || limit(0)).await;
        nodes[0].handle.cost(400).try_acquire().unwrap_err();
        sleep(ms(10)).await;
        nodes[0].handle.cost(400).try_acquire().unwrap();
        sleep(ms(3000)).await;
        nodes[1].handle.cost(900).acquire().await.unwrap();
    });
}

#[test]
fn alone_a_refusal_is_prompt_and_does_not_send_its_caller_away_for_long() {
    play(&[GOOD], async |world| {
        let day = ms(86_400_000);
        let daily = || RateLimit::builder("day").rate(8).per(day).wait(day * 2).shared(true);
        let node = world.nodes(2, || daily().register().unwrap()).await.remove(0);
        node.set_cut(true);
        sleep(ms(1500)).await;
        let expensive = tokio::time::timeout(ms(1), node.handle.cost(5).acquire()).await.unwrap();
        node.handle.cost(4).acquire().await.unwrap();
        for refusal in [expensive.unwrap_err(), node.handle.try_acquire().unwrap_err()] {
            assert_eq!(refusal.retry_after(), Some(ms(5000)));
        }
    });
}

#[test]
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
        assert!(world.count(&["HGET"]) <= 50, "{}", world.count(&["HGET"]));
    });
}

#[test]
fn alone_or_beyond_max_keys_there_is_only_the_fraction() {
    play(&[GOOD], async |world| {
        let users = || RateLimit::builder("users").rate(8).per(ms(60_000)).shared(true).keyed();
        let nodes = world.nodes(2, || users().max_keys(1).register().unwrap()).await;
        nodes[1].set_cut(true);
        sleep(ms(1500)).await;
        nodes[0].handle.for_key("ana").cost(5).acquire().await.unwrap();
        for node in &nodes {
            node.handle.for_key("bo").cost(5).acquire().await.unwrap_err();
            node.handle.for_key("bo").cost(4).acquire().await.unwrap();
        }
    });
}

#[test]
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
fn a_replica_that_is_cut_off_gets_its_fraction_which_the_others_keep_free() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(4, || limit(0)).await;
        let (cut, tally) = (world.now() + 3000, drive(&world, &nodes, &[500; 4], 1));
        sleep(ms(3000)).await;
        nodes[0].set_cut(true);
        sleep(ms(6000)).await;
        let before = nodes[0].handle.snapshot().admitted;
        sleep(ms(4000)).await;
        assert!((950..=1000).contains(&(nodes[0].handle.snapshot().admitted - before)));
        assert_eq!(nodes[1].fleet.status().silent, 1);
        assert!(tally.most(cut..cut + 6000) <= 1250 && tally.most(cut + 6000..u64::MAX) <= 1000);

        nodes[0].set_cut(false);
        sleep(ms(8000)).await;
        assert!(
            nodes
                .iter()
                .all(|node| node.fleet.status().is_connected && node.fleet.status().silent == 0)
        );
        assert!(
            tally.most(cut + 6000..u64::MAX) <= 1250
                && tally.mean(world.now() - 4000..world.now()) >= 850
        );
    });
}

#[test]
fn the_first_to_rejoin_after_a_long_loss_does_not_take_the_whole_rate() {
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
        assert!(tally.most(0..u64::MAX) <= 1000);
    });
}

#[test]
fn after_data_loss_replicas_report_what_they_spent() {
    play(&[GOOD], async |world| {
        let daily = || {
            RateLimit::builder("day").rate(100).per(ms(86_400_000)).shared(true).register().unwrap()
        };
        let nodes = world.nodes(2, daily).await;
        nodes[0].handle.cost(90).acquire().await.unwrap();
        sleep(ms(5000)).await;
        world.flush();
        sleep(ms(2000)).await;
        let refused = nodes[1].handle.cost(11).acquire().await.unwrap_err();
        assert!(refused.retry_after().unwrap() > ms(86_000_000));
        sleep(ms(1100)).await;
        nodes[1].handle.cost(10).acquire().await.unwrap();
    });
}

#[test]
fn each_key_has_the_fleets_rate_and_a_replica_that_leaves_has_its_own() {
    play(&[GOOD], async |world| {
        let users = || {
            RateLimit::builder("users")
                .rate(2)
                .per(ms(60_000))
                .shared(true)
                .keyed()
                .register()
                .unwrap()
        };
        let nodes = world.nodes(3, users).await;
        let mut admitted = Vec::new();
        for (node, user) in [(0, "ana"), (1, "ana"), (2, "ana"), (2, "bo")] {
            admitted.push(nodes[node].handle.for_key(user).acquire().await.is_ok());
        }
        assert_eq!(admitted, [true, true, false, true]);

        nodes[2].fleet.leave().await;
        assert!(nodes[2].handle.for_key("ana").try_acquire().is_ok());
        sleep(ms(1500)).await;
        assert_eq!(nodes[0].fleet.status().replicas, 2);
    });
}

#[test]
fn the_other_replicas_get_a_refund_and_pay_for_an_excess() {
    for (estimate, used, left) in [(900, 100, 900), (100, 900, 100), (100, u64::MAX, 0)] {
        play(&[GOOD], async |world| {
            let slow = || RateLimit::builder("model").rate(RATE).per(ms(60_000)).shared(true);
            let nodes = world.nodes(2, || slow().register().unwrap()).await;
            let reservation = nodes[0].handle.cost(estimate).reserve().await.unwrap();
            sleep(ms(5000)).await;
            reservation.settle(used);
            sleep(ms(100)).await;
            assert!(nodes[1].handle.cost(left + 1).acquire().await.is_err());
            sleep(ms(3000)).await;
            assert_eq!(nodes[1].handle.cost(left).acquire().await.is_ok(), left > 0);
        });
    }
}

#[test]
fn a_refund_can_be_spent_at_once_even_after_a_refusal() {
    play(&[GOOD], async |world| {
        let slow = || RateLimit::builder("model").rate(RATE).per(ms(60_000)).shared(true);
        let nodes = world.nodes(1, || slow().register().unwrap()).await;
        let call = nodes[0].handle.cost(900);
        let reservation = call.reserve().await.unwrap();
        assert!(call.acquire().await.is_err());
        sleep(ms(200)).await;
        reservation.settle(100);
        assert!(call.acquire().await.is_ok());
    });
}

#[test]
fn a_computed_rate_holds_for_its_key_in_the_whole_fleet() {
    play(&[GOOD], async |world| {
        let plans = || RateLimit::builder("plans").computed_rate().per(ms(60_000)).shared(true);
        let nodes = world.nodes(2, || plans().register().unwrap()).await;
        for rate in [0, 3, 8] {
            let mut admitted = 0;
            for node in nodes.iter().cycle().take(20) {
                let call = node.handle.for_key(rate).with_rate(rate);
                admitted += u32::from(call.acquire().await.is_ok());
                sleep(ms(2000)).await;
            }
            assert_eq!(admitted, rate);
        }
    });
}
