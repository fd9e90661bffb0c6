//! The fast path, on which a thread counts its successes without the lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use super::{
    admit, advance, breaker_settings, call, instance, model, race, reconfigure, set_by_hand, spawn,
};
use crate::call::gate::Watch;
use crate::outcome::OutcomeKind::{Failure, Success};
use crate::outcome::failure_text::Remarks;
use crate::policy::Core;
use crate::policy::circuit_breaker::CircuitBreakerSettings;
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::state::State::{Closed, Open};
use crate::settings::Window;
use crate::util::sync::{AtomicBool, as_thread, locks_of};

const SECOND: Duration = Duration::from_secs(1);

/// Classified from the first call, and too long for any call of a model to leave it.
fn long_window(failure_rate: u32) -> CircuitBreakerSettings {
    CircuitBreakerSettings { failure_rate, min_calls: 1, ..breaker_settings(100) }
}

fn two_seconds(failure_rate: u32) -> CircuitBreakerSettings {
    CircuitBreakerSettings { window: Window::Time(2 * SECOND), ..long_window(failure_rate) }
}

/// A breaker with two successes in its window, which opened the shards of threads 1 and 2.
fn with_open_shards(settings: &CircuitBreakerSettings) -> Arc<Breaker> {
    let breaker = instance(settings, Arc::default(), false);
    for thread in [1, 2] {
        as_thread(thread, || call(&breaker, Success));
    }
    breaker
}

#[test]
fn every_call_enters_the_window_and_the_counters_once() {
    model(|| {
        let breaker = with_open_shards(&long_window(100));
        race(
            &breaker,
            [
                |breaker| call(breaker, Success) && call(breaker, Failure),
                |breaker| call(breaker, Failure) && call(breaker, Success),
            ],
        );

        let stats = breaker.stats(&[]);
        assert_eq!((stats.window_calls, stats.window_failures), (6, 2));
        assert_eq!((stats.successes, stats.failures), (4, 2));
    });
}

#[test]
fn so_does_every_call_of_a_key_whose_shard_all_threads_share() {
    model(|| {
        let breaker = instance(&long_window(100), Arc::default(), true);
        call(&breaker, Success);
        race(
            &breaker,
            [
                |breaker| call(breaker, Success) && call(breaker, Success),
                |breaker| call(breaker, Failure) && call(breaker, Success),
            ],
        );

        let stats = breaker.stats(&[]);
        assert_eq!((stats.window_calls, stats.window_failures, stats.successes), (5, 1, 4));
    });
}

#[test]
fn successes_hide_no_failure() {
    model(|| {
        // Two failures among the last three calls open it, wherever the success lands.
        let breaker =
            with_open_shards(&CircuitBreakerSettings { min_calls: 1, ..breaker_settings(3) });
        race(
            &breaker,
            [
                |breaker| call(breaker, Success),
                |breaker| call(breaker, Failure) && call(breaker, Failure),
            ],
        );

        assert_eq!(breaker.state(), Open);
    });
}

#[test]
fn a_success_that_came_first_breaks_a_run_of_failures() {
    model(|| {
        let settings = CircuitBreakerSettings { consecutive_failures: Some(2), ..long_window(100) };
        let breaker = with_open_shards(&settings);
        call(&breaker, Failure);

        let has_succeeded = Arc::new(AtomicBool::new(false));
        let shared = (Arc::clone(&breaker), Arc::clone(&has_succeeded));
        let failing = spawn(2, &shared, |(breaker, has_succeeded)| {
            has_succeeded.load(Acquire).then(|| call(breaker, Failure));
        });
        let succeeding = spawn(1, &shared, |(breaker, has_succeeded)| {
            call(breaker, Success);
            has_succeeded.store(true, Release);
        });
        succeeding.join().unwrap();
        failing.join().unwrap();

        assert_eq!(breaker.state(), Closed);
    });
}

#[test]
fn a_late_success_stays_out_of_the_next_window() {
    model(|| {
        let breaker = with_open_shards(&long_window(50));
        let late = admit(&breaker).unwrap();

        let straggler = spawn(1, &breaker, move |breaker| {
            breaker.finish(late, Success, None, Watch::Closely, Remarks::default());
        });
        set_by_hand(&breaker, None);
        call(&breaker, Success);
        straggler.join().unwrap();
        assert_eq!(breaker.stats(&[]).window_calls, 1);

        // Nor does it slip in when its shard is opened again.
        as_thread(1, || call(&breaker, Success) && call(&breaker, Success));
        let stats = breaker.stats(&[]);
        assert_eq!((stats.window_calls, stats.successes), (3, 6));
    });
}

#[test]
fn a_shard_that_opens_during_a_drain_loses_nothing() {
    model(|| {
        let breaker = with_open_shards(&long_window(100));

        let newcomer =
            spawn(3, &breaker, |breaker| call(breaker, Success) && call(breaker, Success));
        let [earlier, later] = [(); 2].map(|()| breaker.stats(&[]));
        newcomer.join().unwrap();

        assert!(earlier.successes <= later.successes && earlier.window_calls <= later.window_calls);
        let stats = breaker.stats(&[]);
        assert_eq!((stats.window_calls, stats.successes), (4, 4));
    });
}

#[test]
fn stricter_settings_judge_the_next_success() {
    model(|| {
        let breaker = with_open_shards(&long_window(100));
        call(&breaker, Failure);

        let racing = spawn(1, &breaker, |breaker| call(breaker, Success));
        reconfigure(&*breaker, &long_window(10));
        racing.join().unwrap();
        as_thread(1, || call(&breaker, Success));

        assert_eq!(breaker.state(), Open);
    });
}

#[test]
fn a_success_is_counted_once_as_the_second_turns() {
    model(|| {
        let breaker = with_open_shards(&two_seconds(100));

        let racing = spawn(1, &breaker, |breaker| call(breaker, Success) && call(breaker, Success));
        call(&breaker, Failure);
        advance(SECOND);
        call(&breaker, Failure);
        racing.join().unwrap();

        let stats = breaker.stats(&[]);
        assert_eq!((stats.window_calls, stats.window_failures, stats.successes), (6, 2, 4));
        advance(2 * SECOND);
        assert_eq!(breaker.stats(&[]).window_calls, 0);
    });
}

#[test]
fn a_success_that_races_with_a_new_window_is_judged_if_it_enters_it() {
    model(|| {
        let breaker = with_open_shards(&long_window(100));

        let racing = spawn(1, &breaker, |breaker| call(breaker, Success));
        reconfigure(&*breaker, &breaker_settings(2));
        call(&breaker, Failure);
        racing.join().unwrap();

        let stats = breaker.stats(&[]);
        assert_eq!(stats.state, if stats.window_calls == 2 { Open } else { Closed });
    });
}

#[test]
fn a_success_that_races_with_the_clock_is_judged() {
    model(|| {
        let settings = CircuitBreakerSettings { min_calls: 3, ..two_seconds(30) };
        let breaker = with_open_shards(&settings);
        advance(SECOND);
        as_thread(1, || call(&breaker, Success));

        // The first two calls leave the window, which needs both of the next to be judged again.
        let racing = spawn(1, &breaker, |breaker| call(breaker, Success));
        breaker.state();
        advance(SECOND);
        call(&breaker, Failure);
        racing.join().unwrap();

        assert_eq!(breaker.state(), Open);
    });
}

#[test]
fn a_success_on_a_judged_window_takes_no_lock_even_after_a_failure() {
    model(|| {
        let breaker = with_open_shards(&long_window(100));
        call(&breaker, Failure);
        advance(1000 * SECOND);
        assert_eq!(as_thread(1, || locks_of(|| call(&breaker, Success))), 0);
    });
}

#[test]
fn in_a_time_window_only_the_first_success_of_a_second_takes_the_lock() {
    model(|| {
        let breaker = with_open_shards(&two_seconds(100));
        let locks = [1, 1, 1, 1, 2].map(|halves| {
            advance(halves * SECOND / 2);
            as_thread(1, || locks_of(|| call(&breaker, Success)))
        });
        assert_eq!(locks, [0, 1, 0, 1, 1]);
    });
}

#[test]
fn a_refusal_during_the_cooldown_takes_no_lock() {
    model(|| {
        let breaker = with_open_shards(&long_window(1));
        call(&breaker, Failure);
        assert_eq!(locks_of(|| assert!(admit(&breaker).is_none())), 0);
    });
}
