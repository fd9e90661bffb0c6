//! Settings for names that only another release has, or that a builder registers later.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use resilience_core::testing::isolate;
use resilience_core::{Bulkhead, Config, Retry, Source, registry};

use crate::environment::with_variables;
use crate::{assert_mentions, configure, effective, failure_rate, refusal};

fn lenient(text: &str) -> Config {
    Config::from_toml(text).unwrap().allow_unknown_names()
}

fn unknown() -> Vec<String> {
    registry().snapshot().unknown_names
}

#[test]
fn the_rest_applies_and_the_name_is_listed_while_the_settings_have_it() {
    let _isolation = isolate();
    let text = "circuit_breaker.payment.failure_rate = 40\n[retry.payment]\nattempts = 2";
    assert_mentions(&refusal(text), &["no retry has this name"]);
    registry().configure(lenient(text)).unwrap();
    assert_eq!((failure_rate(), registry().snapshot().config_error), (40, None));
    let report = "line 2: retry.payment: no retry has this name; only a circuit_breaker does; \
                  its settings wait until one does";
    assert_eq!(unknown(), [report]);

    refusal("[retry.quote]");
    assert_eq!(unknown(), [report], "a refused configuration changes nothing");
    configure("");
    assert!(unknown().is_empty());
    assert_eq!(Retry::builder("payment").register().unwrap().snapshot().settings.attempts, 3);
}

#[test]
fn a_near_miss_is_still_an_error() {
    let _isolation = isolate();
    for (text, fix) in [
        ("[circuit_breaker.paymnet]", "`payment`"),
        ("[circuit_breaker.Payment]", "`payment`"),
        ("[bulkhead.charge]", "config::charge"),
        ("[retry.default]", "`[defaults.retry]`"),
    ] {
        assert_mentions(&registry().configure(lenient(text)).unwrap_err().to_string(), &[fix]);
    }
}

#[test]
fn a_name_that_is_registered_later_gets_every_layer() {
    with_variables(&[("RESILIENCE__RETRY__EU_WEST__JITTER", "9")], || {
        let text = "defaults.retry.budget = 7\n[retry.eu-west]\nattempts = 8\njitter = 1";
        registry().configure(lenient(text).with_env().unwrap()).unwrap();
        Bulkhead::builder("eu-west").max(1).register().unwrap();
        assert_eq!(unknown().len(), 2);

        let retry = Retry::builder("eu-west").attempts(2).register().unwrap().snapshot();
        assert_eq!(effective(&retry, "budget"), ("7".into(), Source::Defaults));
        assert_eq!(effective(&retry, "attempts"), ("8".into(), Source::Table));
        assert_eq!(effective(&retry, "jitter"), ("9".into(), Source::Environment));
        assert!(unknown().is_empty());
    });
}

#[test]
fn settings_that_contradict_the_later_code_are_reported_and_do_not_fail_its_builder() {
    let _isolation = isolate();
    registry().configure(lenient("[bulkhead.thumbnails]\nmax = 9\nmax_keys = 5")).unwrap();
    let thumbnails = Bulkhead::builder("thumbnails").max(2).register().unwrap();
    assert_eq!(thumbnails.snapshot().settings.max, 2);
    let error = registry().snapshot().config_error.unwrap();
    assert_mentions(&error, &["line 1: bulkhead.thumbnails: not applied", "`max_keys`"]);
    assert!(unknown().is_empty());
}

#[test]
fn a_builder_that_fails_leaves_the_settings_waiting() {
    let _isolation = isolate();
    registry().configure(lenient("[bulkhead.thumbnails]\nwait = '1s'")).unwrap();
    let error = Bulkhead::builder("thumbnails").register().unwrap_err();
    assert_mentions(&error.to_string(), &["`max`"]);
    let thumbnails = Bulkhead::builder("thumbnails").max(2).register().unwrap();
    assert_eq!(effective(&thumbnails.snapshot(), "wait").0, "1s");
}

#[test]
fn of_many_the_first_hundred_are_listed_and_all_wait() {
    let _isolation = isolate();
    let lines: Vec<_> = (100..350).map(|n| format!("retry.tenant{n}.attempts = {n}")).collect();
    registry().configure(lenient(&lines.join("\n"))).unwrap();
    assert_eq!(unknown().len(), 100);
    assert_eq!(Retry::builder("tenant349").register().unwrap().snapshot().settings.attempts, 349);
}

#[test]
fn a_name_that_is_registered_while_a_configuration_is_judged_gets_its_settings() {
    let isolation = isolate();
    let lines: Vec<_> = (0..300).map(|n| format!("retry.tenant{n}.attempts = 9")).collect();
    let (config, shared, is_done) =
        (lenient(&lines.join("\n")), isolation.share(), AtomicBool::new(false));
    registry().configure(config.clone()).unwrap();
    let attempts: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            shared.adopt_thread();
            while !is_done.load(Relaxed) {
                registry().configure(config.clone()).unwrap();
            }
        });
        let retries = (0..300).map(|n| Retry::builder(format!("tenant{n}")).register().unwrap());
        let attempts = retries.map(|retry| retry.snapshot().settings.attempts).collect();
        is_done.store(true, Relaxed);
        attempts
    });
    assert_eq!((attempts, unknown()), (vec![9; 300], vec![]));
}
