//! Which changes a snapshot, and so the page, remembers.

use resilience_core::State::{Closed, Disabled, HalfOpen, Open};
use resilience_core::{CircuitBreaker, EventKind, State, registry};

use crate::support::{breaker, fail_trial, hang_until, isolate, keyed_breaker, trip};

fn states_entered(name: &str, key: Option<&str>) -> Vec<State> {
    let changes = registry().snapshot().recent_changes.into_iter();
    let own = changes.filter(|change| change.name == name && change.key.as_deref() == key);
    own.filter_map(|change| match change.kind {
        EventKind::StateChanged { to, .. } => Some(to),
        _ => None,
    })
    .collect()
}

#[tokio::test(start_paused = true)]
async fn a_long_outage_keeps_its_opening_and_its_latest_trial() {
    let _isolation = isolate();
    breaker("mail").disable();
    let hooks = keyed_breaker("hooks");
    let failing = [breaker("db"), hooks.for_key("a"), hooks.for_key("b")];
    failing.iter().for_each(trip);
    for breaker in failing.iter().cycle().take(300) {
        fail_trial(breaker).await;
    }

    assert_eq!(states_entered("mail", None), [Disabled]);
    assert_eq!(states_entered("hooks", Some("b")), [Open, HalfOpen, Open]);
    // The cooldowns of the others have ended since, and so their next trials have begun.
    for (name, key) in [("db", None), ("hooks", Some("a"))] {
        assert_eq!(states_entered(name, key), [Open, HalfOpen], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn many_keys_crowd_out_only_each_other() {
    let _isolation = isolate();
    let hooks = keyed_breaker("hooks");
    trip(&breaker("db"));
    hooks.disable();
    hooks.reset();
    (0..500).for_each(|key| trip(&hooks.for_key(key)));

    assert_eq!(states_entered("db", None), [Open]);
    assert_eq!(states_entered("hooks", None), [Disabled, Closed]);
    assert_eq!(states_entered("hooks", Some("0")), []);
    assert_eq!(states_entered("hooks", Some("499")), [Open]);
    assert_eq!(registry().snapshot().recent_changes.len(), 200);
}

#[tokio::test(start_paused = true)]
async fn among_quiet_names_the_oldest_change_goes_first() {
    let _isolation = isolate();
    (0..200).for_each(|n| breaker(&format!("api-{n}")).disable());
    let db = breaker("db");
    trip(&db);
    fail_trial(&db).await;

    assert_eq!(states_entered("db", None), [Open, HalfOpen, Open]);
    assert_eq!(states_entered("api-2", None), []);
    assert_eq!(states_entered("api-3", None), [Disabled]);
}

#[tokio::test(start_paused = true)]
async fn a_long_hang_keeps_the_suspicion_that_began_it() {
    let _isolation = isolate();
    let db = CircuitBreaker::builder("db").register().unwrap();
    for _ in 0..5 {
        hang_until(&db, Open).await;
        tokio::time::advance(std::time::Duration::from_secs(30)).await;
    }
    assert_eq!(states_entered("db", None), [HalfOpen, HalfOpen]);
    let first = registry().snapshot().recent_changes.into_iter().find(|change| change.name == "db");
    assert!(first.unwrap().kind.to_string().starts_with("closed -> half_open: silence"));
}
