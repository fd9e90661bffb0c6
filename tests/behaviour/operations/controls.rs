//! Controls that say who and why, and end by themselves.

use resilience_core::State::{Closed, Disabled, ForcedOpen, MetricsOnly, Open};
use resilience_core::{
    CircuitBreaker, Config, Control, Events, Holder, Mode, circuit_breaker, hedge, registry,
};

use crate::support::*;

#[circuit_breaker(name = "controls", window = 2, probes = 1, cooldown = "1s")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn for_an_hour(mode: Mode) -> Control {
    Control::new(mode).lasting(ms(HOUR))
}

fn configure_mode(mode: &str) {
    let text = format!("circuit_breaker.controls.mode = '{mode}'");
    registry().configure(Config::from_toml(&text).unwrap()).unwrap();
}

fn hosts() -> CircuitBreaker {
    CircuitBreaker::builder("hosts").window(1).max_keys(3).keyed().register().unwrap()
}

/// The changes, each after its key if it has one.
fn changes(events: &mut Events) -> Vec<String> {
    let lines = drain(events).into_iter().map(|event| match event.key {
        Some(key) => format!("{key}: {}", event.kind),
        None => event.kind.to_string(),
    });
    lines.filter(|line| !line.contains("refused")).collect()
}

#[tokio::test(start_paused = true)]
async fn calls_alone_find_that_a_control_has_ended() {
    for (mode, state) in [(Mode::Disabled, Disabled), (Mode::MetricsOnly, MetricsOnly)] {
        let _test = Test::begin();
        breaker("controls").hold(for_an_hour(mode));
        let mut events = registry().subscribe();
        wait(HOUR - 1).await;
        play("SSSFFFF", call).await;
        wait(1).await;
        play("FF", call).await;
        unavailable(call(OK).await);
        assert_eq!(
            changes(&mut events),
            [
                &format!("{state} -> closed: the control ended"),
                "closed -> open: 2 of 2 calls failed"
            ]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_call_after_the_end_meets_the_configured_mode() {
    let _test = Test::begin();
    configure_mode("forced_open");
    for mode in [Mode::Disabled, Mode::Auto] {
        breaker("controls").hold(for_an_hour(mode));
        play("SSS", call).await;
        wait(HOUR).await;
        unavailable(call(OK).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_goes_on_when_the_control_ends() {
    let test = Test::begin();
    breaker("controls").hold(for_an_hour(Mode::ForcedOpen));
    unavailable(call(OK).await);
    tokio::time::timeout(ms(2 * HOUR), breaker("controls").ready()).await.unwrap();
    assert_eq!(test.now(), HOUR.into());
    play("S", call).await;
}

#[tokio::test(start_paused = true)]
async fn a_control_that_ends_does_not_stop_hedges() {
    #[hedge(idempotent, after = "10ms")]
    #[circuit_breaker(name = "controls")]
    async fn hedged(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    breaker("controls").hold(for_an_hour(Mode::Disabled));
    hedged(&Script::of([HANG, OK])).await.unwrap();
    assert_eq!(test.now(), 10);
}

#[tokio::test(start_paused = true)]
async fn the_snapshot_names_the_holder_and_what_a_reset_gives() {
    let _test = Test::begin();
    let breaker = breaker("controls");
    assert_eq!(breaker.snapshot().holder, None);
    breaker.hold(for_an_hour(Mode::Disabled).by(" ana\n").because("x\r\ny".repeat(200)));
    configure_mode("forced_open");
    wait(SECOND).await;

    let all = breaker.snapshot();
    let Some(Holder::Control { control, left, outranked, .. }) = &all.holder else { panic!() };
    assert_eq!((control.who(), control.why()), (Some("ana"), Some(&*"x  y".repeat(75))));
    assert_eq!(control.ends_at(), Some(control.set_at() + ms(HOUR)));
    assert_eq!((*left, *outranked), (Some(ms(HOUR - SECOND)), Some(Mode::ForcedOpen)));
    assert_eq!((all.state, all.state_after_reset), (Disabled, ForcedOpen));

    wait(HOUR).await;
    let all = breaker.snapshot();
    assert_eq!((&all.holder, all.since), (&Some(Holder::Setting(Mode::ForcedOpen)), ms(SECOND)));
}

#[tokio::test(start_paused = true)]
async fn a_later_control_replaces_the_end_of_an_earlier_one() {
    let _test = Test::begin();
    let (breaker, mut events) = (breaker("controls"), registry().subscribe());
    breaker.hold(for_an_hour(Mode::Disabled));
    breaker.disable();
    breaker.disable();
    wait(2 * HOUR).await;
    assert_eq!(breaker.state(), Disabled);
    assert_eq!(
        changes(&mut events),
        ["closed -> disabled: set by hand", "still disabled: set by hand"]
    );
    breaker.hold(Control::new(Mode::ForcedOpen).lasting(std::time::Duration::MAX));
    assert_eq!(breaker.state(), ForcedOpen);
}

#[tokio::test(start_paused = true)]
async fn a_decision_on_an_old_snapshot_changes_nothing() {
    let _test = Test::begin();
    let breaker = breaker("controls");
    let refuses = |version| !breaker.set_control_if(version, Some(Control::new(Mode::ForcedOpen)));

    let version = breaker.snapshot().version;
    assert!(breaker.set_control_if(version, Some(for_an_hour(Mode::Disabled))));
    assert!(refuses(version), "another control");

    for mode in ["metrics_only", "auto"] {
        let version = breaker.snapshot().version;
        configure_mode(mode);
        assert!(refuses(version), "a reset now gives something else");
    }

    let version = breaker.snapshot().version;
    breaker.reset();
    assert!(refuses(version), "a reset");
}

#[tokio::test(start_paused = true)]
async fn what_a_breaker_does_by_itself_does_not_outdate_a_decision() {
    let _test = Test::begin();
    let breaker = breaker("controls");
    breaker.hold(for_an_hour(Mode::Disabled));
    let version = breaker.snapshot().version;
    wait(HOUR).await;
    play("FF", call).await;
    assert_eq!(breaker.state(), Open);
    assert!(breaker.set_control_if(version, None));
}

#[tokio::test(start_paused = true)]
async fn timed_controls_give_way_to_those_that_they_replaced_and_that_have_time_left() {
    let _test = Test::begin();
    let breaker = breaker("controls");
    let hold = |mode, hours| breaker.hold(Control::new(mode).lasting(ms(hours * HOUR)));
    breaker.force_open();
    hold(Mode::Auto, 1);
    hold(Mode::Disabled, 2);
    hold(Mode::MetricsOnly, 1);
    for state in [MetricsOnly, Disabled, ForcedOpen, ForcedOpen] {
        assert_eq!(breaker.state(), state);
        wait(HOUR).await;
    }

    hold(Mode::Disabled, 1);
    breaker.reset();
    wait(HOUR).await;
    assert_eq!(breaker.state(), Closed, "a reset lifts them all");
}

#[tokio::test(start_paused = true)]
async fn a_keys_control_returns_after_a_timed_one_on_its_name() {
    let _test = Test::begin();
    let hosts = hosts();
    hosts.for_key("held").force_open();
    hosts.hold(for_an_hour(Mode::Disabled));
    assert_eq!((hosts.key_state("held"), hosts.snapshot().open_keys), (Some(Disabled), 0));
    // They would push out a key that nothing holds.
    (0..20).for_each(|key| hosts.for_key(key).try_acquire().unwrap().success());
    let mut events = registry().subscribe();
    wait(HOUR).await;
    assert_eq!((hosts.state(), hosts.key_state("held")), (Closed, Some(ForcedOpen)));
    assert_eq!(
        changes(&mut events),
        [
            "disabled -> closed: the control ended",
            "held: disabled -> forced_open: the control ended"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn the_trials_of_an_outage_do_not_outdate_a_decision() {
    let _test = Test::begin();
    play("FF", call).await;
    let version = breaker("controls").snapshot().version;
    wait(SECOND).await;
    play("F", call).await;
    assert!(breaker("controls").set_control_if(version, None));
}

#[tokio::test(start_paused = true)]
async fn a_control_on_a_key_outdates_a_decision_on_its_name() {
    let _test = Test::begin();
    let hosts = hosts();
    let version = hosts.snapshot().version;
    hosts.for_key("b").try_acquire().unwrap().failure();
    assert!(hosts.for_key("a").set_control_if(version, Some(Control::new(Mode::ForcedOpen))));
    assert!(!hosts.set_control_if(version, None));
    assert_eq!(["a", "b"].map(|host| hosts.key_state(host)), [Some(ForcedOpen), Some(Open)]);
}

#[tokio::test(start_paused = true)]
async fn a_names_control_ends_for_old_and_new_keys_at_once_and_is_announced_once() {
    let _test = Test::begin();
    let hosts = hosts();
    wait(SECOND).await;
    let old = hosts.for_key("old");
    hosts.hold(for_an_hour(Mode::ForcedOpen));
    wait(HOUR - 1).await;
    let (new, mut events) = (hosts.for_key("new"), registry().subscribe());
    let admitted = || [&old, &new].map(|host| host.try_acquire().is_ok());
    assert_eq!(admitted(), [false; 2]);
    wait(1).await;
    assert_eq!(admitted(), [true; 2]);
    assert_eq!(changes(&mut events), ["forced_open -> closed: the control ended"]);
    assert_eq!((hosts.for_key("newer").state(), hosts.state()), (Closed, Closed));
    assert_eq!(changes(&mut events), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_kept_until_its_control_ends_and_returns_to_its_names_mode() {
    let _test = Test::begin();
    let hosts = hosts();
    let flood = || (0..10).for_each(|junk| drop(hosts.for_key(junk)));
    hosts.metrics_only();
    hosts.for_key("a").hold(for_an_hour(Mode::ForcedOpen));
    let mut events = registry().subscribe();
    flood();
    assert_eq!(hosts.key_state("a"), Some(ForcedOpen));
    wait(HOUR).await;
    assert_eq!(hosts.key_state("a"), Some(MetricsOnly));
    assert_eq!(changes(&mut events), ["a: forced_open -> metrics_only: the control ended"]);
    flood();
    assert_eq!(hosts.key_state("a"), None);
}
