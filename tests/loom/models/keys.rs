//! Leases against eviction, with room for one key.

use std::sync::Arc;

use super::{
    breaker_settings, bulkhead_settings, call, instance, model, race, rate_limit_settings, spawn,
};
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind::Failure;
use crate::policy::bulkhead::BulkheadSettings;
use crate::policy::circuit_breaker::state::{Mode, State};
use crate::policy::rate_limit::schedule::Taking;
use crate::policy::{Deferred, Policy};
use crate::registry::keys::{Keys, Lease};

struct Name<P: Policy> {
    main: Arc<P::Core>,
    keys: Arc<Keys<P>>,
}

impl<P: Policy> Name<P> {
    fn new(settings: &P) -> Arc<Self> {
        let main = instance(settings, Arc::default(), true);
        let reporter = Arc::new(Reporter::new(P::KIND, "model", Arc::default()));
        Arc::new(Self { main, keys: Arc::new(Keys::new(1, 1, reporter)) })
    }

    fn lease_anywhere(&self, key: &str) -> Lease<P> {
        self.keys.lease(key, &self.main)
    }

    /// `None` if the key overflows.
    fn lease(&self, key: &str) -> Option<Lease<P>> {
        Some(self.lease_anywhere(key)).filter(|_| self.keys.peek(key, &self.main).is_some())
    }
}

fn bulkheads() -> Arc<Name<BulkheadSettings>> {
    Name::new(&bulkhead_settings(1))
}

#[test]
fn racing_first_calls_of_a_key_share_one_state() {
    model(|| {
        let leases = race(&bulkheads(), [|name| name.lease("a").unwrap(); 2]);

        assert_eq!(leases.each_ref().map(|pool| pool.try_take()), [true, false]);
    });
}

#[test]
fn a_leased_key_is_never_evicted() {
    model(|| {
        let name = bulkheads();
        let ending = name.lease("a").unwrap();

        let rival = spawn(1, &name, |name| drop(name.lease("b")));
        let next = spawn(2, &name, |name| name.lease("a"));
        drop(ending);
        rival.join().unwrap();

        let lease = next.join().unwrap().unwrap();
        let core = name.keys.peek("a", &name.main).expect("the key was evicted under its lease");
        assert!(std::ptr::eq(&raw const *core, &raw const *lease));
    });
}

#[test]
fn a_key_can_be_evicted_once_its_last_lease_has_ended() {
    model(|| {
        let name = bulkheads();
        let first = name.lease("a").unwrap();
        let second = first.clone();

        let threads =
            [spawn(1, &name, |name| drop(name.lease("b"))), spawn(2, &(), |()| drop(second))];
        drop(first);
        for thread in threads {
            thread.join().unwrap();
        }

        drop(name.lease("c"));
        assert_eq!(name.keys.stats().tracked, 1);
    });
}

#[test]
fn a_key_that_opens_as_its_call_ends_is_kept() {
    model(|| {
        let name = Name::new(&breaker_settings(1));
        let lease = name.lease("a").unwrap();

        let rival = spawn(1, &name, |name| name.lease("b").is_some());
        call(&lease, Failure);
        drop(lease);

        assert!(!rival.join().unwrap());
        assert_eq!(name.lease("a").unwrap().state(), State::Open);
    });
}

#[test]
fn control_by_hand_reaches_a_key_that_is_being_made() {
    model(|| {
        let name = Name::new(&breaker_settings(1));

        let newcomer = spawn(1, &name, |name| name.lease("a").unwrap());
        let mut deferred = Deferred::default();
        name.keys.change_all(&name.main, |breaker| {
            breaker.obey(&super::order(Some(Mode::ForcedOpen)), &mut deferred);
        });

        assert_eq!(newcomer.join().unwrap().state(), State::ForcedOpen);
    });
}

#[test]
fn a_key_has_one_permit_as_room_is_made_for_it() {
    model(|| {
        let name = bulkheads();
        let resident = name.lease("resident").unwrap();
        let ending = name.lease_anywhere("a");

        let calls = [1, 2].map(|thread| {
            spawn(thread, &name, |name| Some(name.lease_anywhere("a")).filter(|a| a.try_take()))
        });
        drop((resident, ending));

        assert_eq!(calls.map(|call| call.join().unwrap()).iter().flatten().count(), 1);
    });
}

#[test]
fn a_key_has_one_turn_as_room_is_made_for_it() {
    model(|| {
        let name = Name::new(&rate_limit_settings(1));
        let resident = name.lease("resident").unwrap();

        let calls = [1, 2].map(|thread| {
            spawn(thread, &name, |name| name.lease_anywhere("a").one().try_take(Taking::Spend))
        });
        drop(resident);

        assert_eq!(calls.map(|call| u32::from(call.join().unwrap())).iter().sum::<u32>(), 1);
    });
}
