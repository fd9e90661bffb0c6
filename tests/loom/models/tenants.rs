//! A bulkhead's queue with priorities and tenants.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use super::{block_on, bulkhead_settings, instance, model, spawn};
use crate::algorithm::waiters::Wait;
use crate::call::context::Priority::{self, High, Low, Normal};
use crate::call::gate::{Gate, gate};
use crate::policy::Core;
use crate::policy::bulkhead::pool::Pool;
use crate::policy::bulkhead::{BulkheadGate, BulkheadSettings, Tenant};
use crate::util::sync::AtomicU32;

type Call = BulkheadGate<Arc<Pool>>;

fn pool(max: u32, queue: u32) -> Arc<Pool> {
    instance(&BulkheadSettings { queue, ..bulkhead_settings(max) }, Arc::default(), false)
}

/// A call that has taken a permit or joined the queue.
fn arrive(pool: &Arc<Pool>, priority: Priority, tenant: char) -> Call {
    let mut call = gate(Arc::clone(pool)).ranked(Some(priority), Tenant::of(&tenant));
    call.try_acquire(true);
    is_admitted(&mut call);
    call
}

fn is_admitted(call: &mut Call) -> bool {
    matches!(call.wait(true, Some(Waker::noop())), Wait::Admitted)
}

/// Frees one permit, and asserts that tenant `b` gets it although `a` has waited longer.
fn assert_a_has_more_running(pool: &Arc<Pool>, mut freed: Call) {
    let mut waiters = ['a', 'b'].map(|tenant| arrive(pool, Normal, tenant));
    freed.release();
    assert_eq!(waiters.each_mut().map(is_admitted), [false, true]);
}

/// Takes a call to its end, and gives the number of bodies that ran. A cancelled call leaves if it must wait.
fn finish(mut call: Call, is_cancelled: bool, bodies: &AtomicU32) -> u32 {
    // There is no alarm, so a lost wake-up hangs.
    let runs = block_on(poll_fn(|context| match call.wait(true, Some(context.waker())) {
        Wait::Until(_) if !is_cancelled => Poll::Pending,
        wait => Poll::Ready(matches!(wait, Wait::Admitted)),
    }));
    if runs {
        // Loses a count unless each body happens wholly before the next.
        bodies.store(bodies.load(Relaxed) + 1, Relaxed);
    }
    call.release();
    runs.into()
}

/// One call holds the only permit. Two more race for a queue of one, while it ends.
#[test]
fn no_permit_is_lost_or_held_twice_with_random_priorities_tenants_and_cancellations() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [first, second] = [(); 2].map(|()| {
            let priority = random.choice([Low, Normal, High]).unwrap();
            (priority, random.char('a'..='b'), random.u8(..3) == 0)
        });
        model(move || {
            let (pool, bodies) = (pool(1, 1), Arc::new(AtomicU32::new(0)));
            let holder = arrive(&pool, Normal, 'a');

            let shared = (Arc::clone(&pool), Arc::clone(&bodies));
            let racing = spawn(1, &shared, move |(pool, bodies)| {
                finish(arrive(pool, first.0, first.1), first.2, bodies)
            });
            let call = arrive(&pool, second.0, second.1);
            let served = finish(holder, false, &bodies)
                + finish(call, second.2, &bodies)
                + racing.join().unwrap();

            let stats = pool.stats(&[]);
            assert_eq!((bodies.load(Relaxed), stats.in_flight, stats.queued), (served, 0, 0));
            assert_eq!([pool.try_take(), pool.try_take()], [true, false], "seed {seed}");
        });
    }
}

#[test]
fn a_call_that_ends_as_its_tenant_joins_the_queue_does_not_count_against_it() {
    model(|| {
        let pool = pool(3, 3);
        let [mut ending, _held, mut freed] = ['b', 'a', 'c'].map(|it| arrive(&pool, Normal, it));

        let joining = spawn(1, &pool, |pool| {
            let urgent = arrive(pool, High, 'c');
            (urgent, ['a', 'b'].map(|tenant| arrive(pool, Normal, tenant)))
        });
        ending.release();
        let (mut urgent, mut waiters) = joining.join().unwrap();
        freed.release();

        assert!(is_admitted(&mut urgent));
        assert_eq!(waiters.each_mut().map(is_admitted), [false, true]);
    });
}

#[test]
fn a_call_that_starts_as_its_tenant_joins_the_queue_counts_against_it() {
    model(|| {
        let pool = pool(2, 3);
        let mut freed = arrive(&pool, Normal, 'c');

        let racing = spawn(1, &pool, |pool| arrive(pool, Normal, 'a'));
        let mut first = arrive(&pool, Normal, 'a');
        let mut second = racing.join().unwrap();
        let mut quiet = arrive(&pool, Normal, 'b');
        freed.release();

        assert!(is_admitted(&mut quiet));
        assert_ne!(is_admitted(&mut first), is_admitted(&mut second));
    });
}

#[test]
fn a_waiter_that_is_cancelled_as_it_gets_the_permit_does_not_count_for_its_tenant() {
    model(|| {
        let pool = pool(2, 2);
        let [_held, mut ending] = ['a', 'c'].map(|tenant| arrive(&pool, Normal, tenant));
        let mut cancelled = arrive(&pool, Normal, 'b');

        let holder = spawn(1, &(), move |()| ending.release());
        cancelled.release();
        holder.join().unwrap();

        assert_a_has_more_running(&pool, arrive(&pool, Normal, 'c'));
    });
}
