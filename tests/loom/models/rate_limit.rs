//! Turns and wake-ups, with and without the lock.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::{advance, block_on, instance, model, race, rate_limit_settings, reconfigure, spawn};
use crate::algorithm::waiters::{Place, Wait};
use crate::policy::Core;
use crate::policy::rate_limit::limiter::Limiter;
use crate::policy::rate_limit::schedule::Taking::{Hold, Spend};
use crate::util::sync::locks_of;

/// High enough for turns to be taken without the lock.
const HIGH: u32 = 2000;
const PER: Duration = Duration::from_secs(1);

/// A limiter with one turn spent.
fn limiter(rate: u32) -> Arc<Limiter> {
    let limiter = instance(&rate_limit_settings(rate), Arc::default(), false);
    assert!(limiter.one().try_take(Spend));
    limiter
}

fn enqueue(limiter: &Limiter) -> Place {
    let mut place = Place::default();
    assert!(matches!(limiter.one().wait(Spend, None, &mut place, Waker::noop()), Wait::Until(_)));
    place
}

/// Waits until the turn comes. There is no alarm, so a lost wake-up hangs.
fn wait_in(limiter: &Limiter, mut place: Place) {
    block_on(poll_fn(|context| {
        match limiter.one().wait(Spend, None, &mut place, context.waker()) {
            Wait::Admitted => Poll::Ready(()),
            Wait::Until(_) => Poll::Pending,
            Wait::Refused(refusal) => panic!("{refusal}"),
        }
    }));
}

fn available(limiter: &Limiter) -> u64 {
    limiter.stats(&[]).available
}

#[test]
fn racing_calls_get_exactly_the_free_turns() {
    model(|| {
        let limiter = limiter(3);
        let taken = race(&limiter, [|limiter| limiter.one().try_take(Spend); 3]);

        assert_eq!(taken.iter().filter(|&&taken| taken).count(), 2);
    });
}

#[test]
fn a_high_rate_takes_no_lock_within_a_slice() {
    model(|| {
        let limiter = limiter(HIGH);
        let locks = locks_of(|| {
            assert!(limiter.one().try_take(Spend) && limiter.one().try_take(Hold));
            limiter.one().spend_held();
        });

        assert_eq!((locks, available(&limiter)), (0, u64::from(HIGH) - 3));
    });
}

/// Takes a turn while the credit is called in and lent again.
fn assert_counted_once(take: fn(&Arc<Limiter>)) {
    let limiter = limiter(HIGH);
    let caller = spawn(1, &limiter, take);
    available(&limiter);
    caller.join().unwrap();

    assert_eq!(available(&limiter), u64::from(HIGH) - 2);
    advance(PER);
    assert_eq!(available(&limiter), u64::from(HIGH));
}

#[test]
fn a_turn_is_counted_once_as_the_credit_is_called_in() {
    model(|| assert_counted_once(|limiter| assert!(limiter.one().try_take(Spend))));
}

#[test]
fn a_held_turn_is_counted_once_as_the_credit_is_called_in() {
    model(|| {
        assert_counted_once(|limiter| {
            assert!(limiter.one().try_take(Hold));
            limiter.one().spend_held();
        });
    });
}

#[test]
fn a_lowered_rate_counts_the_turns_that_were_taken_on_credit() {
    model(|| {
        let limiter = limiter(HIGH);

        let caller = spawn(1, &limiter, |limiter| limiter.one().try_take(Hold));
        reconfigure(&*limiter, &rate_limit_settings(2));
        let is_taken = limiter.one().try_take(Spend);

        assert_ne!(caller.join().unwrap(), is_taken);
    });
}

#[test]
fn a_waiter_that_leaves_as_its_turn_comes_passes_it_to_the_next() {
    model(|| {
        let limiter = limiter(1);
        let (mut first, second) = (enqueue(&limiter), enqueue(&limiter));
        advance(PER);

        let second = spawn(1, &limiter, |limiter| wait_in(limiter, second));
        let newcomer = spawn(2, &limiter, |limiter| limiter.one().try_take(Spend));
        limiter.leave(&mut first);
        second.join().unwrap();

        assert!(!newcomer.join().unwrap());
        let stats = limiter.stats(&[]);
        assert_eq!((stats.admitted, stats.waiting, stats.available), (2, 0, 0));
    });
}

#[test]
fn a_raised_rate_wakes_every_waiter_that_it_has_a_turn_for() {
    model(|| {
        let limiter = limiter(1);
        race(
            &limiter,
            [
                |limiter| wait_in(limiter, Place::default()),
                |limiter| wait_in(limiter, Place::default()),
                |limiter| reconfigure(&**limiter, &rate_limit_settings(3)),
            ],
        );

        assert_eq!(available(&limiter), 0);
    });
}
