//! A limit that moves by itself, against takes, releases, waiters and reloads.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use super::{PLAIN, advance, bulkhead_settings, instance, leave, model, race, reconfigure, spawn};
use crate::algorithm::waiters::Wait;
use crate::outcome::OutcomeKind;
use crate::policy::Core;
use crate::policy::bulkhead::adaptive::TimedCall;
use crate::policy::bulkhead::queue::Ticket;
use crate::policy::bulkhead::tenants::Permit;
use crate::policy::bulkhead::{BulkheadSettings, pool::Pool};

/// The calls that hang in [`stalling`].
const HUNG: u64 = 19;

fn adaptive(max: u64) -> BulkheadSettings {
    BulkheadSettings { adaptive: true, ..bulkhead_settings(max.try_into().unwrap()) }
}

/// A timed call that holds a permit.
type Running = (TimedCall, Instant);

fn begin(pool: &Pool) -> Running {
    assert!(pool.try_take());
    let mut started = None;
    (pool.watch(&mut started, false), started.unwrap())
}

fn succeed(pool: &Pool, (call, started): Running) {
    pool.learn(call, started, OutcomeKind::Success);
    pool.release(Permit::PLAIN);
}

/// A pool that is full at a limit of [`HUNG`], with a waiter and one of those calls.
/// Its next review finds that the limit has lapsed, which makes room.
fn stalling(max: u64) -> (Arc<Pool>, Option<Ticket>, Running) {
    let pool: Arc<Pool> = instance(&adaptive(max), Arc::default(), false);
    advance(Duration::from_millis(1));
    (0..16).for_each(|_| succeed(&pool, begin(&pool)));
    advance(Duration::from_millis(1));
    let [running, first, second, third, fourth, ..] = [(); 16].map(|()| begin(&pool));
    advance(Duration::from_millis(100));
    for call in [first, second, third] {
        succeed(&pool, call);
    }
    (13..=HUNG).for_each(|_| _ = begin(&pool));
    // The fourth late answer brings the limit.
    succeed(&pool, fourth);
    let mut waiter = None;
    assert!(matches!(pool.wait(&mut waiter, PLAIN, Waker::noop()), Wait::Until(_)));
    assert_eq!(pool.stats(&[]).limit, HUNG);
    advance(Duration::from_secs(1));
    (pool, waiter, running)
}

#[test]
fn a_rising_limit_serves_the_waiter_first_and_stops_at_max() {
    model(|| {
        let (pool, ..) = stalling(HUNG + 1);
        assert_eq!(race(&pool, [|pool| pool.try_take(); 2]), [false; 2]);

        let stats = pool.stats(&[]);
        assert_eq!((stats.in_flight, stats.queued), (HUNG + 1, 0));
    });
}

#[test]
fn a_moving_limit_loses_no_permit_to_a_release_or_a_cancellation() {
    model(|| {
        let (pool, waiter, running) = stalling(HUNG + 2);

        let answered = spawn(1, &pool, move |pool| succeed(pool, running));
        let newcomer = spawn(2, &pool, |pool| pool.try_take());
        leave(&pool, waiter);
        answered.join().unwrap();
        let taken = u64::from(newcomer.join().unwrap());

        let stats = pool.stats(&[]);
        assert_eq!((stats.in_flight, stats.queued), (HUNG - 1 + taken, 0));
    });
}

#[test]
fn a_review_never_undoes_a_lower_max() {
    model(|| {
        let (pool, waiter, _) = stalling(HUNG + 3);
        leave(&pool, waiter);
        race(&pool, [|pool| _ = pool.try_take(), |pool| reconfigure(&**pool, &adaptive(2))]);

        (0..pool.stats(&[]).in_flight).for_each(|_| pool.release(Permit::PLAIN));
        assert_eq!((0..4).filter(|_| pool.try_take()).count(), 2);
    });
}

#[test]
fn turning_it_off_restores_max_whatever_is_being_learnt() {
    model(|| {
        let (pool, _, running) = stalling(HUNG + 5);

        let answered = spawn(1, &pool, move |pool| succeed(pool, running));
        reconfigure(&*pool, &BulkheadSettings { adaptive: false, ..adaptive(HUNG + 5) });
        answered.join().unwrap();

        assert_eq!(pool.stats(&[]).queued, 0);
        assert_eq!((0..9).filter(|_| pool.try_take()).count(), 5);
        assert!(pool.try_overlook());
    });
}
