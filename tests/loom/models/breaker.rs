//! Probe slots, transitions and late results.

use std::sync::Arc;

use super::{
    COOLDOWN, PROBE_LEASE, admit, advance, breaker_settings, call, instance, model, race,
    set_by_hand, spawn,
};
use crate::call::gate::Watch;
use crate::observe::event::{Bus, EventKind};
use crate::outcome::OutcomeKind::{Dropped, Failure, Success};
use crate::outcome::failure_text::Remarks;
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::permit::Permit;
use crate::policy::circuit_breaker::state::Mode;
use crate::policy::circuit_breaker::state::State::{self, Closed, ForcedOpen, HalfOpen, Open};
use crate::policy::{Core, Retention};

/// A breaker that one failure opens.
fn closed() -> (Arc<Breaker>, Arc<Bus>) {
    let bus = Arc::<Bus>::default();
    (instance(&breaker_settings(1), Arc::clone(&bus), false), bus)
}

/// A breaker whose cooldown is over, which no call has noticed yet.
fn cooled_down() -> (Arc<Breaker>, Arc<Bus>) {
    let (breaker, bus) = closed();
    call(&breaker, Failure);
    advance(COOLDOWN);
    (breaker, bus)
}

/// How often the breaker announced that it entered `state`.
fn entries(bus: &Bus, state: State) -> usize {
    let enters = |kind| matches!(kind, EventKind::StateChanged { to, .. } if to == state);
    bus.recent_changes().into_iter().filter(|event| enters(event.kind.clone())).count()
}

#[test]
fn racing_calls_get_exactly_the_probe_slots() {
    model(|| {
        let (breaker, bus) = cooled_down();
        let permits = race(&breaker, [|breaker| admit(breaker); 3]);

        assert_eq!(permits.iter().flatten().count(), 2);
        assert_eq!(breaker.stats(&[]).rejected, 1);
        assert_eq!(entries(&bus, HalfOpen), 1);
    });
}

#[test]
fn a_dropped_probe_gives_its_slot_to_exactly_one_call() {
    model(|| {
        let (breaker, _) = cooled_down();
        let [dropped, _running] = [(); 2].map(|()| admit(&breaker).unwrap());

        let rivals = [1, 2].map(|thread| spawn(thread, &breaker, |breaker| admit(breaker)));
        breaker.finish(dropped, Dropped, None, Watch::Closely, Remarks::default());
        let [first, second] = rivals.map(|rival| rival.join().unwrap());

        assert_eq!([first, second, admit(&breaker)].iter().flatten().count(), 1);
    });
}

#[test]
fn a_probe_past_its_lease_frees_no_slot_a_second_time() {
    model(|| {
        let (breaker, _) = cooled_down();
        let overdue = admit(&breaker).unwrap();
        advance(PROBE_LEASE);

        let rival = spawn(1, &breaker, |breaker| [admit(breaker), admit(breaker)]);
        breaker.finish(overdue, Dropped, None, Watch::Closely, Remarks::default());

        assert!(rival.join().unwrap().iter().all(Option::is_some));
        assert_eq!(admit(&breaker), None);
    });
}

#[test]
fn racing_failures_open_it_once() {
    model(|| {
        let (breaker, bus) = closed();
        let admitted = race(&breaker, [|breaker| call(breaker, Failure); 2]);

        let stats = breaker.stats(&[]);
        let failures = admitted.map(u64::from).iter().sum();
        assert_eq!((stats.state, entries(&bus, Open)), (Open, 1));
        assert_eq!((stats.failures, stats.rejected), (failures, 2 - failures));
        assert_eq!(admit(&breaker), None);
    });
}

#[test]
fn racing_probes_close_it_once() {
    model(|| {
        let (breaker, bus) = cooled_down();
        assert_eq!(race(&breaker, [|breaker| call(breaker, Success); 2]), [true; 2]);

        let stats = breaker.stats(&[]);
        assert_eq!((stats.state, stats.window_calls, stats.successes), (Closed, 0, 2));
        assert_eq!([HalfOpen, Closed].map(|state| entries(&bus, state)), [1, 1]);
    });
}

#[test]
fn racing_probes_reopen_it_once() {
    model(|| {
        let (breaker, bus) = cooled_down();
        race(&breaker, [|breaker| call(breaker, Success), |breaker| call(breaker, Failure)]);

        assert_eq!(breaker.stats(&[]).cooldown_left, Some(COOLDOWN));
        assert_eq!([Open, HalfOpen, Closed].map(|state| entries(&bus, state)), [2, 1, 0]);
    });
}

#[test]
fn a_failure_from_before_the_outage_does_not_spoil_the_recovery() {
    model(|| {
        let (breaker, bus) = closed();
        let late = admit(&breaker).unwrap();
        call(&breaker, Failure);
        advance(COOLDOWN);

        let straggler = spawn(1, &breaker, move |breaker| {
            breaker.finish(late, Failure, None, Watch::Closely, Remarks::default());
        });
        assert!(call(&breaker, Success) && call(&breaker, Success));
        straggler.join().unwrap();

        let stats = breaker.stats(&[]);
        assert_eq!((stats.state, stats.window_calls, stats.failures), (Closed, 0, 2));
        assert_eq!(entries(&bus, Open), 1);
    });
}

#[test]
fn a_probe_of_an_earlier_trial_has_no_say_in_the_next() {
    model(|| {
        let (breaker, _) = cooled_down();
        let late = admit(&breaker).unwrap();
        advance(PROBE_LEASE);
        assert!(call(&breaker, Failure) && call(&breaker, Failure));
        advance(COOLDOWN);

        let straggler = spawn(1, &breaker, move |breaker| {
            breaker.finish(late, Failure, None, Watch::Closely, Remarks::default());
        });
        assert!(call(&breaker, Success) && call(&breaker, Success));
        straggler.join().unwrap();

        assert_eq!(breaker.state(), Closed);
    });
}

#[test]
fn a_state_set_by_hand_outlasts_a_racing_verdict() {
    model(|| {
        let (breaker, _) = cooled_down();
        call(&breaker, Success);

        let last_probe = spawn(1, &breaker, |breaker| call(breaker, Success));
        set_by_hand(&breaker, Some(Mode::ForcedOpen));
        assert_eq!(admit(&breaker), None);
        last_probe.join().unwrap();

        assert_eq!((breaker.state(), breaker.free_permit()), (ForcedOpen, Permit::NONE));
    });
}

#[test]
fn a_reset_leaves_the_gate_open_whatever_it_races_with() {
    model(|| {
        let (breaker, _) = closed();
        let permit = admit(&breaker).unwrap();

        let failing = spawn(1, &breaker, move |breaker| {
            breaker.finish(permit, Failure, None, Watch::Closely, Remarks::default());
        });
        set_by_hand(&breaker, None);
        failing.join().unwrap();

        assert_eq!(breaker.state(), Closed);
        assert!(matches!(breaker.retention(), Retention::None));
        assert!(admit(&breaker).is_some());
    });
}
