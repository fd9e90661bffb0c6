//! Controls on one key, and on all keys of a name.

use resilience_core::State::{self, Closed, Disabled, ForcedOpen, MetricsOnly, Open};
use resilience_core::{CircuitBreaker, EventKind, Events, registry};

use crate::support::*;

type Control = fn(&CircuitBreaker);

const HOLDS: [(Control, State); 3] = [
    (CircuitBreaker::force_open, ForcedOpen),
    (CircuitBreaker::disable, Disabled),
    (CircuitBreaker::metrics_only, MetricsOnly),
];

fn hosts(max_keys: u32) -> CircuitBreaker {
    CircuitBreaker::builder("hosts").window(1).max_keys(max_keys).keyed().register().unwrap()
}

fn trip(hosts: &CircuitBreaker, host: &str) {
    hosts.for_key(host).try_acquire().unwrap().failure();
}

/// The key of each change of state, with the states before and after.
fn changes(events: &mut Events) -> Vec<(Option<String>, State, State)> {
    let changes = drain(events).into_iter().filter_map(|event| match event.kind {
        EventKind::StateChanged { from, to, .. } => {
            Some((event.key.as_deref().map(str::to_owned), from, to))
        }
        _ => None,
    });
    changes.collect()
}

#[tokio::test(start_paused = true)]
async fn a_control_on_a_key_holds_that_key_alone() {
    for (hold, state) in HOLDS {
        let _test = Test::begin();
        let (hosts, mut events) = (hosts(10), registry().subscribe());
        let old = hosts.for_key("old");
        hold(&hosts.for_key("a"));
        let states = [hosts.for_key("a"), old, hosts.for_key("new")].map(|host| host.state());
        assert_eq!((states, hosts.state()), ([state, Closed, Closed], Closed));
        assert_eq!(changes(&mut events), [(Some("a".into()), Closed, state)]);
        assert_eq!(hosts.snapshot().open_keys, u64::from(state == ForcedOpen));
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_of_a_key_closes_that_key_alone() {
    let _test = Test::begin();
    let hosts = hosts(10);
    trip(&hosts, "a");
    trip(&hosts, "b");
    hosts.for_key("a").reset();
    assert_eq!(["a", "b"].map(|host| hosts.key_state(host)), [Some(Closed), Some(Open)]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_held_by_hand_is_kept_until_it_or_its_name_is_reset() {
    let resets: [Control; 2] = [|hosts| hosts.for_key("a").reset(), CircuitBreaker::reset];
    for ((hold, state), reset) in HOLDS.into_iter().flat_map(|hold| resets.map(|r| (hold, r))) {
        let _test = Test::begin();
        let hosts = hosts(2);
        let flood = || (0..10).for_each(|junk| drop(hosts.for_key(junk)));
        hold(&hosts.for_key("a"));
        flood();
        wait(48 * HOUR).await;
        flood();
        assert_eq!(hosts.key_state("a"), Some(state));
        reset(&hosts);
        flood();
        assert_eq!(hosts.key_state("a"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_control_on_a_key_without_room_holds_it_and_not_the_overflow() {
    let _test = Test::begin();
    let hosts = hosts(1);
    let _resident = hosts.for_key("resident");
    let [a, also_a, b] = ["a", "a", "b"].map(|host| hosts.for_key(host));
    a.force_open();
    assert_eq!([a, also_a, b].map(|host| host.try_acquire().is_ok()), [false, false, true]);
    assert!(hosts.for_key("a").try_acquire().is_err());
    assert_eq!(["a", "b"].map(|host| hosts.key_state(host)), [Some(ForcedOpen), None]);
}

#[tokio::test(start_paused = true)]
async fn a_names_control_reaches_a_held_key_and_outlasts_a_keys_reset() {
    let _test = Test::begin();
    let hosts = hosts(10);
    let a = hosts.for_key("a");
    a.disable();
    hosts.force_open();
    assert_eq!(a.state(), ForcedOpen);
    a.disable();
    assert_eq!(a.state(), Disabled);
    a.reset();
    assert_eq!(a.state(), ForcedOpen);
}

#[tokio::test(start_paused = true)]
async fn a_key_of_a_name_without_keys_controls_the_one_state() {
    let _test = Test::begin();
    let plain = CircuitBreaker::builder("plain").register().unwrap();
    plain.for_key("a").force_open();
    assert_eq!(plain.state(), ForcedOpen);
    plain.reset();
    assert_eq!(plain.for_key("a").state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn a_names_control_announces_each_key_that_it_changes_differently() {
    let _test = Test::begin();
    let hosts = hosts(10);
    trip(&hosts, "open");
    hosts.for_key("held").disable();
    drop(hosts.for_key("healthy"));
    let mut events = registry().subscribe();

    hosts.reset();
    let mut reset = changes(&mut events);
    reset.sort_by_key(|(key, ..)| key.clone());
    assert_eq!(
        reset,
        [(Some("held".into()), Disabled, Closed), (Some("open".into()), Open, Closed)]
    );
    hosts.force_open();
    assert_eq!(changes(&mut events), [(None, Closed, ForcedOpen)]);
}
