//! Silence and the ramp.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{COOLDOWN, admit, advance, breaker_settings, call, instance, model, race, spawn};
use crate::call::gate::Watch;
use crate::outcome::OutcomeKind::{self, Dropped, Failure, Success};
use crate::outcome::failure_text::Remarks;
use crate::policy::Core;
use crate::policy::circuit_breaker::CircuitBreakerSettings;
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::permit::Permit;
use crate::policy::circuit_breaker::state::State::{Closed, HalfOpen};
use crate::settings::{Timing, Window};
use crate::util::sync::{as_thread, locks_of};

const SECOND: Duration = Duration::from_secs(1);

fn automatic() -> Arc<Breaker> {
    let settings = CircuitBreakerSettings {
        window: Window::Auto,
        cooldown: Timing::Auto,
        hang: SECOND.into(),
        ramp_up: Some(COOLDOWN),
        probes: 1,
        ..breaker_settings(1)
    };
    instance(&settings, Arc::default(), false)
}

/// A call whose body is waiting.
fn pending(breaker: &Breaker) -> (Permit, Option<Instant>) {
    let (permit, now) = (admit(breaker).unwrap().watched(), Instant::now());
    breaker.watch(permit, now, now, Watch::Closely);
    (permit, Some(now))
}

fn end(breaker: &Breaker, (permit, started): (Permit, Option<Instant>), verdict: OutcomeKind) {
    breaker.finish(permit, verdict, started, Watch::Closely, Remarks::default());
}

#[test]
fn an_answer_that_races_with_a_suspicion_leaves_it_closed() {
    model(|| {
        let breaker = automatic();
        let hung = [(); 5].map(|()| pending(&breaker));
        advance(SECOND);

        let late = spawn(1, &breaker, move |breaker| end(breaker, hung[0], Success));
        breaker.state();
        late.join().unwrap();

        assert_eq!(breaker.state(), Closed);
    });
}

#[test]
fn a_late_answer_ends_a_silence_though_its_lane_was_open() {
    model(|| {
        let settings = CircuitBreakerSettings { hang: SECOND.into(), ..breaker_settings(1) };
        let breaker = instance(&settings, Arc::default(), false);
        as_thread(1, || call(&breaker, Success));
        let _hung = [(); 5].map(|()| pending(&breaker));
        let untimed = admit(&breaker).unwrap();
        advance(SECOND);
        assert_eq!(breaker.state(), HalfOpen);

        spawn(1, &breaker, move |breaker| end(breaker, (untimed, None), Success)).join().unwrap();
        assert_eq!(breaker.state(), Closed);
    });
}

#[test]
fn racing_calls_get_exactly_the_slots_of_a_ramp() {
    model(|| {
        let breaker = automatic();
        call(&breaker, Failure);
        (0..200).for_each(|_| assert!(admit(&breaker).is_none()));
        advance(SECOND);
        call(&breaker, Success);
        let running = [(); 5].map(|()| admit(&breaker).unwrap());

        let leaving = spawn(3, &breaker, move |breaker| end(breaker, (running[0], None), Dropped));
        let admitted = race(&breaker, [|breaker| admit(breaker).is_some(); 2]);
        leaving.join().unwrap();

        let later = [(); 2].map(|()| admit(&breaker).is_some());
        assert_eq!(admitted.iter().chain(&later).filter(|&&admitted| admitted).count(), 2);
        assert_eq!(breaker.stats(&[]).ramp_limit, Some(6));
    });
}

#[test]
fn in_the_automatic_window_only_the_first_success_of_a_slice_takes_the_lock() {
    model(|| {
        let breaker = automatic();
        let locks = [0, 1, 1, 1].map(|quarters| {
            advance(quarters * SECOND / 4);
            as_thread(1, || locks_of(|| call(&breaker, Success)))
        });
        assert_eq!(locks, [1, 0, 1, 0]);
    });
}
