//! Whole calls through a breaker and a bulkhead.

use std::future::{pending, ready};
use std::pin::pin;
use std::sync::Arc;

use super::{
    COOLDOWN, admit, advance, block_on, breaker_settings, bulkhead_settings, call, instance, model,
    poll_once, race, spawn,
};
use crate::call::Call;
use crate::call::gate::gate;
use crate::outcome::OutcomeKind;
use crate::outcome::classifier::Plain;
use crate::policy::Core;
use crate::policy::bulkhead::{BulkheadGate, pool::Pool};
use crate::policy::circuit_breaker::BreakerGate;
use crate::policy::circuit_breaker::breaker::Breaker;

/// A breaker that one failure opens, around a bulkhead of one.
#[derive(Clone)]
struct Guards {
    breaker: Arc<Breaker>,
    pool: Arc<Pool>,
}

impl Guards {
    fn new() -> Self {
        Self {
            breaker: instance(&breaker_settings(1), Arc::default(), false),
            pool: instance(&bulkhead_settings(1), Arc::default(), false),
        }
    }

    fn begin(&self) -> Call<(), (BreakerGate<&Breaker>, BulkheadGate<&Pool>)> {
        Call::new((), (gate(&*self.breaker), gate(&*self.pool)))
    }

    async fn call(&self, body: impl Future<Output = Result<(), ()>>) -> OutcomeKind {
        let mut call = self.begin();
        let result = call.run(body).await;
        call.finish(&Plain, crate::outcome::failure_text::by_type, result).kind()
    }
}

#[test]
fn a_queued_call_does_not_run_after_the_failure_that_opened_the_breaker() {
    model(|| {
        let guards = Guards::new();
        let holder = guards.begin().try_admit().unwrap();

        let queued = spawn(1, &guards, |guards| {
            // One that gets straight through had been admitted before the breaker opened.
            let mut admitted = pin!(guards.begin().admit());
            if poll_once(admitted.as_mut()).is_pending() {
                assert!(block_on(admitted).is_err());
            }
        });
        holder.report(OutcomeKind::Failure, None);
        queued.join().unwrap();

        assert_eq!(guards.pool.stats(&[]).in_flight, 0);
    });
}

#[test]
fn cancelled_probes_give_back_their_slots_and_their_permits() {
    model(|| {
        let guards = Guards::new();
        call(&guards.breaker, OutcomeKind::Failure);
        advance(COOLDOWN);

        race(&guards, [|guards| assert!(poll_once(guards.call(pending())).is_pending()); 2]);

        let pool = guards.pool.stats(&[]);
        assert_eq!((pool.in_flight, pool.queued, guards.breaker.stats(&[]).dropped), (0, 0, 2));
        assert_eq!((0..3).filter_map(|_| admit(&guards.breaker)).count(), 2);
    });
}

#[test]
fn a_call_on_another_thread_does_not_share_a_probes_slot() {
    model(|| {
        let guards = Guards::new();
        call(&guards.breaker, OutcomeKind::Failure);
        advance(COOLDOWN);
        let _running = admit(&guards.breaker).unwrap();

        let verdict = block_on(guards.call(async {
            let outsider = spawn(1, &guards, |guards| block_on(guards.call(ready(Ok(())))));
            assert!(Call::new((), gate(&*guards.breaker)).try_admit().is_ok());
            assert_eq!(outsider.join().unwrap(), OutcomeKind::Refused);
            Ok(())
        }));

        assert_eq!(verdict, OutcomeKind::Success);
    });
}
