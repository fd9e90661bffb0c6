//! Which layer wins, and what a configuration does for a declaration that is incomplete.

use resilience_core::{
    Bulkhead, CircuitBreaker, Config, Retry, Source, bulkhead, circuit_breaker, registry,
    testing::isolate,
};

use crate::{
    Error, assert_mentions, configure, effective, failure_rate, payment, refusal, seconds,
};

#[bulkhead(name = "exports")]
async fn export() -> Result<(), Error> {
    Ok(())
}

const SMALL: u32 = 5;
const LARGE: u32 = 50;

#[circuit_breaker(name = "disputed", window = SMALL)]
async fn one_side() -> Result<(), Error> {
    Ok(())
}

#[circuit_breaker(name = "disputed", window = LARGE)]
async fn other_side() -> Result<(), Error> {
    Ok(())
}

#[test]
fn each_setting_comes_from_the_last_layer_that_has_it() {
    let _isolation = isolate();
    configure(
        "[defaults.circuit_breaker]\ncooldown = '10s'\nwindow = 99\nfailure_rate = 99\n\
         [circuit_breaker.payment]\nfailure_rate = 40",
    );
    let snapshot = payment().snapshot();
    assert_eq!(effective(&snapshot, "probes"), ("3".into(), Source::BuiltIn));
    assert_eq!(effective(&snapshot, "cooldown"), ("10s".into(), Source::Defaults));
    assert_eq!(effective(&snapshot, "window"), ("10".into(), Source::Attribute));
    assert_eq!(effective(&snapshot, "failure_rate"), ("40".into(), Source::Table));
}

#[test]
fn a_configuration_replaces_the_one_before() {
    let _isolation = isolate();
    let in_code = payment().snapshot().effective;
    configure("defaults.circuit_breaker.probes = 9\ncircuit_breaker.payment.failure_rate = 40");
    assert_ne!(payment().snapshot().effective, in_code);
    registry().configure(Config::default()).unwrap();
    assert_eq!(payment().snapshot().effective, in_code);
}

#[test]
fn a_value_that_only_changes_its_layer_shows_that_and_is_no_event() {
    let _isolation = isolate();
    let mut events = registry().subscribe();
    configure("circuit_breaker.payment.failure_rate = 60");
    assert_eq!(effective(&payment().snapshot(), "failure_rate").1, Source::Table);
    assert!(events.try_recv().unwrap().is_none());

    configure("circuit_breaker.payment.failure_rate = 61");
    assert_eq!(events.try_recv().unwrap().unwrap().kind.to_string(), "failure_rate: 60 -> 61");
}

#[test]
fn a_default_gives_way_to_a_more_specific_layer() {
    let _isolation = isolate();
    configure(
        "[defaults.circuit_breaker]\nmin_calls = 15\nmax_cooldown = '1m'\nmax_keys = 5\n\
         [circuit_breaker.payment]\ncooldown = '2m'",
    );
    let settings = payment().snapshot().settings;
    assert_eq!((settings.min_calls, settings.max_cooldown), (10, seconds(120)));
}

#[test]
fn a_builder_that_comes_later_gets_the_defaults() {
    let _isolation = isolate();
    configure("[defaults.retry]\nattempts = 7\njitter = 1\n[defaults.bulkhead]\nmax = 6");
    let retry = Retry::builder("late").jitter(2).register().unwrap().snapshot();
    assert_eq!(effective(&retry, "attempts"), ("7".into(), Source::Defaults));
    assert_eq!(effective(&retry, "jitter"), ("2".into(), Source::Attribute));
    assert_eq!(Bulkhead::builder("late").register().unwrap().snapshot().settings.max, 6);
}

#[test]
fn a_builder_that_refers_to_a_name_keeps_its_table() {
    let _isolation = isolate();
    configure("circuit_breaker.payment.failure_rate = 40");
    CircuitBreaker::builder("payment").register().unwrap();
    assert_eq!(failure_rate(), 40);
}

#[test]
fn the_defaults_of_a_refused_configuration_reach_no_builder() {
    let _isolation = isolate();
    refusal("defaults.retry.attempts = 7\nretry.nothing.attempts = 2");
    assert_eq!(Retry::builder("late").register().unwrap().snapshot().settings.attempts, 3);
}

#[tokio::test]
async fn a_table_supplies_a_missing_value_and_settles_a_conflict() {
    let _isolation = isolate();
    assert_eq!(registry().check().unwrap_err().messages().len(), 2);
    assert!(tokio::spawn(export()).await.unwrap_err().is_panic());

    configure("bulkhead.exports.max = 2\ncircuit_breaker.disputed.window = 8");
    registry().check().unwrap();
    assert_eq!((export().await, one_side().await, other_side().await), (Ok(()), Ok(()), Ok(())));
    assert_eq!(registry().circuit_breaker("disputed").unwrap().snapshot().successes, 2);
}

#[test]
fn a_default_settles_no_conflict() {
    let _isolation = isolate();
    configure("defaults.circuit_breaker.window = 8");
    assert_mentions(&registry().check().unwrap_err().to_string(), &["`disputed`", "conflict"]);
}

#[test]
fn a_configuration_that_would_break_a_working_instance_is_refused() {
    let _isolation = isolate();
    configure("bulkhead.exports.max = 2\ncircuit_breaker.disputed.window = 8");
    let message = refusal("circuit_breaker.payment.failure_rate = 1");
    assert_mentions(&message, &["bulkhead `exports`", "`max`", "`disputed`", "`window`"]);
    assert_eq!(failure_rate(), 60);
    registry().check().unwrap();
}

#[test]
fn a_configuration_may_leave_a_broken_declaration_broken_but_not_add_to_it() {
    let _isolation = isolate();
    configure("bulkhead.exports.wait = '1s'\ncircuit_breaker.payment.failure_rate = 40");
    assert_eq!(failure_rate(), 40);
    assert_eq!(registry().check().unwrap_err().messages().len(), 2);
    assert_mentions(&refusal("bulkhead.exports.queue = 1"), &["no effect without `wait`"]);
}
