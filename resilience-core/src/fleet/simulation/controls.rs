//! Tests of controls that reach the fleet.

use std::sync::atomic::Ordering::Relaxed;

use tokio::time::sleep;

use super::{BAD, GOOD, SimulatedReplica, ms, play};
use crate::State::{Closed, Disabled, ForcedOpen, MetricsOnly};
use crate::{CircuitBreaker, Control, Holder, Mode, State};

fn breaker() -> CircuitBreaker {
    CircuitBreaker::builder("payment").register().unwrap()
}

fn states(nodes: &[SimulatedReplica<CircuitBreaker>]) -> Vec<State> {
    nodes.iter().map(|node| node.handle.state()).collect()
}

#[test]
#[ignore = "needs a server"]
fn a_control_reaches_all_within_a_second_and_newcomers_at_once_and_ends_everywhere() {
    play(&[GOOD], async |world| {
        let mut nodes = world.nodes(3, breaker).await;
        let control =
            Control::new(Mode::Disabled).by("ana").because("migration").lasting(ms(60_000));
        nodes[0].fleet.hold("payment", control).await.unwrap();
        assert_eq!(nodes[0].handle.state(), Disabled);
        sleep(ms(1000)).await;
        nodes.push(world.node(breaker).await);
        assert_eq!(states(&nodes), [Disabled; 4]);

        let Some(Holder::Control { control, left, .. }) = nodes[3].handle.snapshot().holder.clone()
        else {
            panic!()
        };
        assert_eq!(
            (control.who(), control.why(), control.is_fleet_wide()),
            (Some("ana"), Some("migration"), true)
        );
        assert!((ms(58_900)..ms(59_100)).contains(&left.unwrap()));
        let replicas = nodes[0].fleet.replicas().await.unwrap();
        assert!(
            replicas.iter().filter(|it| it.breakers.get("payment") == Some(&Disabled)).count() >= 3
        );
        sleep(ms(59_100)).await;
        assert_eq!(states(&nodes), [Closed; 4]);
    });
}

#[test]
#[ignore = "needs a server"]
fn the_later_of_a_local_and_a_fleet_control_wins() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(3, breaker).await;
        nodes[1].handle.metrics_only();
        nodes[2].set_cut(true);
        sleep(ms(100)).await;
        nodes[0].fleet.hold("payment", Control::new(Mode::ForcedOpen)).await.unwrap();
        sleep(ms(1000)).await;
        nodes[2].handle.metrics_only();
        nodes[2].set_cut(false);
        sleep(ms(3000)).await;
        assert_eq!(states(&nodes), [ForcedOpen, ForcedOpen, MetricsOnly]);
        nodes[1].fleet.reset("payment").await.unwrap();
        sleep(ms(1000)).await;
        assert_eq!(states(&nodes), [Closed; 3]);
    });
}

#[test]
#[ignore = "needs a server"]
fn the_fleets_control_returns_at_once_when_a_later_local_one_ends() {
    play(&[GOOD], async |world| {
        let hosts = || CircuitBreaker::builder("hosts").keyed().register().unwrap();
        let nodes = world.nodes(3, hosts).await;
        nodes[2].set_cut(true);
        nodes[0].fleet.hold("hosts", Control::new(Mode::ForcedOpen)).await.unwrap();
        sleep(ms(1000)).await;
        // One has heard of the fleet's and loses the server; one hears of it only after its own.
        nodes[1].set_cut(true);
        nodes[2].set_cut(false);
        for node in &nodes {
            node.handle.hold(Control::new(Mode::MetricsOnly).lasting(ms(9000)));
            node.handle.hold(Control::new(Mode::Disabled).lasting(ms(5000)));
        }
        sleep(ms(4999)).await;
        let keys: Vec<_> = nodes.iter().map(|node| node.handle.for_key("a")).collect();
        assert_eq!(states(&nodes), [Disabled; 3]);
        sleep(ms(1)).await;
        assert_eq!(states(&nodes), [crate::State::MetricsOnly; 3]);
        sleep(ms(4000)).await;
        assert_eq!(states(&nodes), [ForcedOpen; 3]);
        assert!(keys.iter().all(|key| key.state() == ForcedOpen));
    });
}

#[test]
#[ignore = "needs a server"]
fn a_control_that_arrives_late_leaves_a_later_one_on_a_key() {
    play(&[GOOD], async |world| {
        let hosts = || CircuitBreaker::builder("hosts").keyed().register().unwrap();
        let nodes = world.nodes(2, hosts).await;
        let [earlier, later] = ["a", "b"].map(|key| nodes[1].handle.for_key(key));
        nodes[1].set_cut(true);
        earlier.force_open();
        sleep(ms(1000)).await;
        nodes[0].fleet.hold("hosts", Control::new(Mode::Disabled)).await.unwrap();
        sleep(ms(1000)).await;
        later.force_open();
        nodes[1].set_cut(false);
        sleep(ms(3000)).await;
        assert_eq!([earlier.state(), later.state()], [Disabled, ForcedOpen]);
    });
}

#[test]
#[ignore = "needs a server"]
fn one_that_cannot_be_stored_changes_nothing() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(2, breaker).await;
        let unknown =
            nodes[0].fleet.hold("paymnet", Control::new(Mode::Disabled)).await.unwrap_err();
        assert_eq!(unknown.to_string(), "there is no circuit breaker `paymnet`");
        nodes[0].set_cut(true);
        nodes[0].fleet.hold("payment", Control::new(Mode::Disabled)).await.unwrap_err();
        nodes[0].set_cut(false);
        sleep(ms(5000)).await;
        assert_eq!(states(&nodes), [Closed; 2]);
    });
}

#[test]
#[ignore = "needs a server"]
fn controls_are_written_back_if_their_key_alone_is_lost() {
    play(&[GOOD], async |world| {
        let node = world.node(breaker).await;
        node.fleet.hold("payment", Control::new(Mode::Disabled)).await.unwrap();
        sleep(ms(1000)).await;
        world.evict("controls");
        let newcomer = world.node(breaker).await;
        sleep(ms(1000)).await;
        assert_eq!(newcomer.handle.state(), Disabled);
    });
}

#[test]
#[ignore = "needs a server"]
fn through_losses_and_flushes_the_last_control_holds_and_none_comes_back() {
    play(&[GOOD, BAD], async |world| {
        let (mut nodes, mut expected) = (world.nodes(5, breaker).await, vec![Closed]);
        for _ in 0..30 {
            let node = &nodes[fastrand::usize(..5)];
            let hold = |mode| node.fleet.hold("payment", Control::new(mode));
            let given = match fastrand::u8(..6) {
                0 => Some((node.fleet.reset("payment").await, Closed)),
                1 => Some((hold(Mode::Disabled).await, Disabled)),
                2 => Some((hold(Mode::ForcedOpen).await, ForcedOpen)),
                _ => None,
            };
            match (given, fastrand::u8(..4)) {
                (Some((Ok(()), state)), _) => expected = vec![state],
                (Some((Err(error), state)), _) if error.is_in_doubt() => expected.push(state),
                (None, 0) => world.flush(),
                (None, 1) => world.skew(fastrand::i64(-200..200)),
                (None, _) => node.set_cut(fastrand::bool()),
                _ => {}
            }
            sleep(ms(fastrand::u64(100..1500))).await;
        }
        world.flush();
        for node in &nodes {
            node.set_cut(false);
        }
        sleep(ms(8000)).await;
        nodes.push(world.node(breaker).await);
        sleep(ms(5000)).await;
        assert!(expected.iter().any(|&state| states(&nodes) == [state; 6]), "{expected:?}");
    });
}

#[test]
#[ignore = "needs a server"]
fn a_timed_control_keeps_its_time_when_the_servers_clock_jumps() {
    for (skew, loses_data) in [(-120, false), (-120, true), (120, false), (120, true)] {
        play(&[GOOD], async |world| {
            let mut nodes = world.nodes(2, breaker).await;
            let hold = Control::new(Mode::Disabled).lasting(ms(10_000));
            for is_given_after in [false, true] {
                if !is_given_after {
                    nodes[0].fleet.hold("payment", hold.clone()).await.unwrap();
                }
                world.skew(skew);
                if loses_data {
                    world.flush();
                }
                if is_given_after {
                    nodes[0].fleet.hold("payment", hold.clone()).await.unwrap();
                }
                for (pause, state) in [(8000, Disabled), (2000, Closed)] {
                    sleep(ms(pause)).await;
                    nodes.push(world.node(breaker).await);
                    sleep(ms(500)).await;
                    assert!(states(&nodes).iter().all(|&it| it == state), "{:?}", states(&nodes));
                }
            }
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn one_that_gets_no_answer_is_in_doubt_and_is_not_stored_later() {
    play(&[GOOD], async |world| {
        let nodes = world.nodes(2, breaker).await;
        nodes[0].wire.distance.store(100, Relaxed);
        let delay = async {
            sleep(ms(100)).await;
            nodes[0].wire.distance.store(1500, Relaxed);
        };
        let (given, ()) =
            tokio::join!(nodes[0].fleet.hold("payment", Control::new(Mode::Disabled)), delay);
        assert!(given.unwrap_err().is_in_doubt());
        nodes[0].wire.distance.store(0, Relaxed);
        sleep(ms(5000)).await;
        assert_eq!(states(&nodes), [Closed; 2]);
    });
}

#[test]
#[ignore = "needs a server"]
fn a_timed_control_gives_way_to_the_one_before_it_unless_a_reset_came_between() {
    for (is_reset, after) in [(false, ForcedOpen), (true, Closed)] {
        play(&[GOOD], async |world| {
            let mut nodes = world.nodes(3, breaker).await;
            nodes[0].fleet.hold("payment", Control::new(Mode::ForcedOpen)).await.unwrap();
            sleep(ms(1000)).await;
            nodes[2].set_cut(true);
            if is_reset {
                nodes[1].fleet.reset("payment").await.unwrap();
            }
            let timed = Control::new(Mode::Disabled).lasting(ms(5000));
            nodes[1].fleet.hold("payment", timed).await.unwrap();
            nodes[2].set_cut(false);
            nodes.push(world.node(breaker).await);
            sleep(ms(4900)).await;
            assert_eq!(states(&nodes), [Disabled; 4]);
            sleep(ms(110)).await;
            assert_eq!(states(&nodes), [after; 4]);
            assert_eq!(world.node(breaker).await.handle.state(), after);
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn two_that_are_given_at_once_come_in_one_order_everywhere() {
    play(&[GOOD, super::SLOW], async |world| {
        let nodes = world.nodes(4, breaker).await;
        let timed = async {
            sleep(ms(1)).await;
            nodes[1].fleet.hold("payment", Control::new(Mode::Disabled).lasting(ms(5000))).await
        };
        tokio::try_join!(nodes[0].fleet.hold("payment", Control::new(Mode::ForcedOpen)), timed)
            .unwrap();
        sleep(ms(10_000)).await;
        assert_eq!(states(&nodes), [ForcedOpen; 4]);
    });
}
