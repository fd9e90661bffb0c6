//! Permits and wake-ups, under cancellation and resizing.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use super::{PLAIN, block_on, bulkhead_settings, instance, leave, model, race, reconfigure, spawn};
use crate::algorithm::waiters::Wait;
use crate::policy::Core;
use crate::policy::bulkhead::pool::Pool;
use crate::policy::bulkhead::queue::Ticket;
use crate::policy::bulkhead::tenants::Permit;
use crate::util::sync::AtomicU32;

fn pool(max: u32, taken: u32) -> Arc<Pool> {
    let pool = instance(&bulkhead_settings(max), Arc::default(), false);
    for _ in 0..taken {
        assert!(pool.try_take());
    }
    pool
}

fn acquire(pool: &Pool) {
    if !pool.try_take() {
        wait_in(pool, None);
    }
}

/// Waits until the permit comes. There is no alarm, so a lost wake-up hangs.
fn wait_in(pool: &Pool, mut place: Option<Ticket>) {
    block_on(poll_fn(|context| match pool.wait(&mut place, PLAIN, context.waker()) {
        Wait::Admitted => Poll::Ready(()),
        Wait::Until(_) => Poll::Pending,
        Wait::Refused(refusal) => panic!("{refusal}"),
    }));
}

fn is_admitted(pool: &Pool, place: &mut Option<Ticket>) -> bool {
    matches!(pool.wait(place, PLAIN, Waker::noop()), Wait::Admitted)
}

fn enqueue(pool: &Pool) -> Option<Ticket> {
    let mut place = None;
    assert!(matches!(pool.wait(&mut place, PLAIN, Waker::noop()), Wait::Until(_)));
    place
}

/// Queues for a permit and gives up at once. Tells whether it had one.
fn give_up(pool: &Pool) -> bool {
    let mut place = None;
    let is_admitted = is_admitted(pool, &mut place);
    if is_admitted {
        pool.release(Permit::PLAIN);
    }
    leave(pool, place);
    is_admitted
}

/// Nothing is held or queued, and exactly `max` permits can be taken.
fn assert_whole(pool: &Pool, max: usize) {
    let stats = pool.stats(&[]);
    assert_eq!((stats.in_flight, stats.queued), (0, 0));
    assert_eq!((0..=max).filter(|_| pool.try_take()).count(), max);
}

#[test]
fn racing_calls_get_exactly_the_free_permits() {
    model(|| {
        let pool = pool(2, 0);
        let taken = race(&pool, [|pool| pool.try_take(); 3]);

        assert_eq!(taken.iter().filter(|&&taken| taken).count(), 2);
        assert_eq!(pool.stats(&[]).admitted, 2);
    });
}

#[test]
fn one_permit_is_held_by_one_call_at_a_time() {
    model(|| {
        let (pool, bodies) = (pool(1, 0), Arc::new(AtomicU32::new(0)));
        race(
            &(Arc::clone(&pool), Arc::clone(&bodies)),
            [|(pool, bodies)| {
                acquire(pool);
                // Loses a count unless each body happens wholly before the next.
                bodies.store(bodies.load(Relaxed) + 1, Relaxed);
                pool.release(Permit::PLAIN);
            }; 2],
        );

        assert_eq!((bodies.load(Relaxed), pool.stats(&[]).admitted), (2, 2));
        assert_whole(&pool, 1);
    });
}

#[test]
fn a_waiter_that_is_dropped_as_it_gets_the_permit_gives_it_back() {
    model(|| {
        let pool = pool(1, 1);
        race(&pool, [|pool| _ = give_up(pool), |pool| pool.release(Permit::PLAIN)]);

        assert_whole(&pool, 1);
    });
}

#[test]
fn a_dropped_waiter_passes_its_wake_up_to_the_next() {
    model(|| {
        let pool = pool(1, 1);
        let first = enqueue(&pool);

        let second = spawn(1, &pool, |pool| acquire(pool));
        let holder = spawn(2, &pool, |pool| pool.release(Permit::PLAIN));
        leave(&pool, first);
        second.join().unwrap();
        holder.join().unwrap();

        pool.release(Permit::PLAIN);
        assert_whole(&pool, 1);
    });
}

#[test]
fn two_releases_wake_two_waiters() {
    model(|| {
        let pool = pool(2, 2);
        let first = enqueue(&pool);

        let holders = [1, 2].map(|thread| spawn(thread, &pool, |pool| pool.release(Permit::PLAIN)));
        acquire(&pool);
        wait_in(&pool, first);
        for holder in holders {
            holder.join().unwrap();
        }

        let stats = pool.stats(&[]);
        assert_eq!((stats.in_flight, stats.queued, stats.admitted), (2, 0, 4));
    });
}

#[test]
fn a_newcomer_never_passes_a_waiter() {
    model(|| {
        let pool = pool(1, 1);
        let mut waiter = enqueue(&pool);

        let holder = spawn(1, &pool, |pool| pool.release(Permit::PLAIN));
        let newcomer = spawn(2, &pool, |pool| pool.try_take());
        holder.join().unwrap();

        assert!(!newcomer.join().unwrap());
        assert!(is_admitted(&pool, &mut waiter));
    });
}

#[test]
fn growing_wakes_a_waiter() {
    model(|| {
        let pool = pool(1, 1);
        race(&pool, [|pool| acquire(pool), |pool| reconfigure(&**pool, &bulkhead_settings(2))]);

        pool.release(Permit::PLAIN);
        pool.release(Permit::PLAIN);
        assert_whole(&pool, 2);
    });
}

#[test]
fn a_shrunk_bulkhead_drains_before_it_admits() {
    model(|| {
        let pool = pool(2, 2);

        let newcomer = spawn(1, &pool, |pool| {
            let admitted = pool.try_take() || give_up(pool);
            assert!(!admitted);
        });
        reconfigure(&*pool, &bulkhead_settings(1));
        pool.release(Permit::PLAIN);
        newcomer.join().unwrap();

        pool.release(Permit::PLAIN);
        assert_whole(&pool, 1);
    });
}

#[test]
fn resizing_loses_no_permit_to_a_release_or_a_cancellation() {
    model(|| {
        let pool = pool(1, 1);
        let cancelled = enqueue(&pool);

        let holder = spawn(1, &pool, |pool| pool.release(Permit::PLAIN));
        let operator = spawn(2, &pool, |pool| {
            reconfigure(&**pool, &bulkhead_settings(3));
            reconfigure(&**pool, &bulkhead_settings(2));
        });
        leave(&pool, cancelled);
        holder.join().unwrap();
        operator.join().unwrap();

        assert_whole(&pool, 2);
    });
}
