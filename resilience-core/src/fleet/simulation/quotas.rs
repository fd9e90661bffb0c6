//! Shared rates with a long period, where each token matters.

use std::sync::atomic::Ordering::Relaxed;

use tokio::time::sleep;

use super::{BAD, GOOD, SimulatedReplica, ms, play};
use crate::RateLimit;

const RATE: u32 = 1000;
const HOUR: u64 = 3_600_000;

fn daily(wait: u64) -> RateLimit {
    let daily = RateLimit::builder("day").rate(RATE).per(ms(24 * HOUR));
    daily.wait(ms(wait)).shared(true).register().unwrap()
}

/// The replicas take turns to make so many calls. Gives the number that were admitted.
async fn spend(nodes: &[SimulatedReplica<RateLimit>], calls: usize) -> u32 {
    let mut admitted = 0;
    for node in nodes.iter().cycle().take(calls) {
        admitted += u32::from(node.handle.acquire().await.is_ok());
        sleep(ms(10)).await;
    }
    admitted
}

#[test]
#[ignore = "needs a server"]
fn what_was_spent_outlasts_its_spenders_and_any_number_of_evictions() {
    play(&[GOOD], async |world| {
        let earlier = world.nodes(2, || daily(0)).await;
        assert_eq!(spend(&earlier, 600).await, 600);
        let nodes = world.nodes(4, || daily(0)).await;
        for node in &earlier {
            node.set_cut(true);
        }
        let mut admitted = 600;
        for _ in 0..4 {
            world.evict("rate:-:day");
            admitted += spend(&nodes, 1000).await;
        }
        assert_eq!(admitted, RATE);
    });
}

#[test]
#[ignore = "needs a server"]
fn it_is_written_back_though_no_call_comes_and_when_the_server_goes_back_in_time() {
    play(&[GOOD], async |world| {
        let (nodes, key) = (world.nodes(2, || daily(0)).await, "resilience:{shop}:2:rate:-:day");
        nodes[0].handle.cost(100).acquire().await.unwrap();
        world.redis.get::<()>(&["COPY", key, "saved"]);
        sleep(ms(100)).await;
        nodes[1].handle.cost(800).acquire().await.unwrap();
        world.redis.get::<()>(&["COPY", "saved", key, "REPLACE"]);
        sleep(ms(1500)).await;
        assert_eq!(spend(&[world.node(|| daily(0)).await], 200).await, 100);
    });
}

#[test]
#[ignore = "needs a server"]
fn replicas_that_are_cut_off_share_only_what_was_free_until_the_rest_comes_back() {
    for (spent, left) in [(1000, 0), (600, 400)] {
        play(&[GOOD], async |world| {
            let hourly = || RateLimit::builder("hour").rate(RATE).per(ms(HOUR)).shared(true);
            let earlier = world.node(|| hourly().register().unwrap()).await;
            earlier.handle.cost(spent).acquire().await.unwrap();
            earlier.fleet.leave().await;
            let nodes = world.nodes(4, || hourly().register().unwrap()).await;
            for node in &nodes {
                node.set_cut(true);
            }
            assert_eq!(spend(&nodes, 2000).await, left);
            sleep(ms(HOUR + HOUR / 8)).await;
            assert_eq!(spend(&nodes, 2000).await, RATE);

            for node in &nodes {
                node.set_cut(false);
            }
            sleep(ms(4000)).await;
            assert_eq!(spend(&[world.node(|| hourly().register().unwrap()).await], 10).await, 0);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn short_jobs_that_leave_can_use_it_all() {
    play(&[GOOD], async |world| {
        let mut admitted = 0;
        for _ in 0..22 {
            let job = [world.node(|| daily(0)).await];
            admitted += spend(&job, 50).await;
            job[0].fleet.leave().await;
        }
        assert_eq!(admitted, RATE);
    });
}

#[test]
#[ignore = "needs a server"]
fn tokens_that_another_has_leased_are_waited_for_or_their_return_is_told() {
    for wait in [0, 5000] {
        play(&[GOOD], async |world| {
            let nodes = world.nodes(2, || daily(wait)).await;
            assert_eq!(spend(&nodes[..1], 100).await, 100);
            let rest = nodes[1].handle.cost(900);
            let began = world.now();
            while let Err(refusal) = rest.acquire().await {
                assert_eq!(wait, 0);
                sleep(refusal.retry_after().unwrap()).await;
            }
            assert!((100..3000).contains(&(world.now() - began)));
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn an_idle_replica_gives_up_the_token_at_hand_when_another_lacks_it() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(2, || daily(5000)).await;
        nodes[0].handle.try_acquire().unwrap_err();
        sleep(ms(5000)).await;
        nodes[1].handle.cost(RATE).acquire().await.unwrap();
    });
}

#[test]
#[ignore = "needs a server"]
fn a_lost_answer_loses_no_token_and_counts_none_twice() {
    play(&[GOOD, BAD], async |world| {
        let (nodes, mut admitted) = (world.nodes(2, || daily(0)).await, 0);
        for _ in 0..5 {
            nodes[0].wire.loses_reply.store(true, Relaxed);
            admitted += spend(&nodes, 100).await;
        }
        sleep(ms(10_000)).await;
        let last = [world.node(|| daily(5000)).await];
        assert_eq!(admitted + spend(&last, 600).await, RATE);
    });
}

#[test]
#[ignore = "needs a server"]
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
#[ignore = "needs a server"]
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
#[ignore = "needs a server"]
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
        nodes[1].handle.cost(10).acquire().await.unwrap();
    });
}

#[test]
#[ignore = "needs a server"]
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
#[ignore = "needs a server"]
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
#[ignore = "needs a server"]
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
#[ignore = "needs a server"]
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

#[test]
#[ignore = "needs a server"]
fn expensive_tokens_are_not_kept_at_hand_for_an_idle_replica() {
    play(&[GOOD], async |world| {
        let nodes = world
            .nodes(2, || RateLimit::builder("sms").rate(RATE).shared(true).register().unwrap())
            .await;
        nodes[0].handle.cost(400).try_acquire().unwrap_err();
        sleep(ms(10)).await;
        nodes[0].handle.cost(400).try_acquire().unwrap();
        sleep(ms(3000)).await;
        nodes[1].handle.cost(900).acquire().await.unwrap();
    });
}

#[test]
#[ignore = "needs a server"]
fn the_refusal_of_an_expensive_call_does_not_refuse_cheap_ones() {
    play(&[GOOD], async |world| {
        let node = world.nodes(1, || daily(5000)).await.remove(0);
        node.handle.cost(500).acquire().await.unwrap();
        for _ in 0..20 {
            node.handle.cost(600).acquire().await.unwrap_err();
            node.handle.acquire().await.unwrap();
        }
    });
}

#[test]
#[ignore = "needs a server"]
fn a_refund_that_is_made_alone_reaches_the_others_later() {
    play(&[GOOD], async |world| {
        let users = || RateLimit::builder("users").rate(RATE).per(ms(HOUR)).shared(true).keyed();
        let nodes = world.nodes(2, || users().register().unwrap()).await;
        let [here, there] = [0, 1].map(|index| nodes[index].handle.for_key("ana").cost(RATE));
        let reservation = here.reserve().await.unwrap();
        nodes[0].set_cut(true);
        sleep(ms(3000)).await;
        reservation.settle(0);
        sleep(ms(3000)).await;
        nodes[0].set_cut(false);
        sleep(ms(4000)).await;
        there.acquire().await.unwrap();
    });
}

#[test]
#[ignore = "needs a server"]
fn a_refund_is_not_made_twice_when_its_answer_is_lost_at_both_ends() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(2, || daily(0)).await;
        nodes[1].handle.cost(500).acquire().await.unwrap();
        let reservation = nodes[0].handle.cost(500).reserve().await.unwrap();
        sleep(ms(5300)).await;
        nodes[0].wire.loses_reply.store(true, Relaxed);
        reservation.settle(100);
        sleep(ms(20)).await;
        world.evict(&format!("answer:{}", nodes[0].fleet.member.identity.id));
        sleep(ms(5000)).await;
        assert_eq!(spend(&nodes[1..], 500).await, 400);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_replica_that_joins_again_reports_no_token_twice() {
    play(&[GOOD], async |world| {
        let node = world.node(|| daily(0)).await;
        node.handle.cost(400).acquire().await.unwrap();
        node.fleet.leave().await;
        let again = [world.join(node.handle, node.registry).await];
        assert_eq!(spend(&again, 1).await, 1);
        sleep(ms(3000)).await;
        assert_eq!(spend(&[world.node(|| daily(0)).await], 700).await, 599);
    });
}

#[test]
#[ignore = "needs a server"]
fn the_tokens_of_keys_that_had_no_room_are_not_charged_to_a_later_key() {
    play(&[GOOD], async |world| {
        let users = || RateLimit::builder("users").rate(100).per(ms(60_000)).shared(true).keyed();
        let nodes = world.nodes(2, || users().max_keys(1).register().unwrap()).await;
        nodes[0].handle.for_key("ana").acquire().await.unwrap();
        sleep(ms(50_000)).await;
        for key in 0..5000 {
            let _ = nodes[0].handle.for_key(key).cost(10).acquire().await;
        }
        sleep(ms(20_000)).await;
        nodes[0].handle.for_key("cy").acquire().await.unwrap();
        sleep(ms(100)).await;
        nodes[1].handle.for_key("cy").cost(99).acquire().await.unwrap();
    });
}
