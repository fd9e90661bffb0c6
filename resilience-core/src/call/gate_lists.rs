//! Several gates as one. They are passed in order, and an attempt holds the earlier ones while it waits
//! at a later one.

use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use super::gate::{Fault, Gate, Sample, Watch};
use crate::algorithm::waiters::Wait;
use crate::observe::event::GiveUp;
use crate::observe::reporter::trace::Queue;

/// No gate at all.
impl Gate for () {
    #[inline]
    fn try_acquire(&mut self, _: bool) -> bool {
        true
    }

    fn wait(&mut self, _: bool, _: Option<&Waker>) -> Wait {
        Wait::Admitted
    }

    #[inline]
    fn release(&mut self) {}

    #[inline]
    fn can_refuse(&self) -> bool {
        false
    }
}

/// The methods that only go to each gate in order. `$each` runs a step on all gates, and `$any` stops
/// at the first for which it gives `Some`.
macro_rules! in_order {
    ($each:ident, $any:ident) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn release(&mut self) {
            $each!(self, release());
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn start(&mut self) {
            $each!(self, start());
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn resume(&mut self, started: &mut Option<Instant>) {
            $each!(self, resume(started));
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {
            $each!(self, watch(started, watch));
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn note_pending(&mut self, waker: &Waker) {
            $each!(self, note_pending(waker));
        }

        #[inline]
        fn record(&mut self, sample: &Sample<'_>) {
            $each!(self, record(sample));
        }

        fn open_stream(&mut self, sample: &Sample<'_>) {
            $each!(self, open_stream(sample));
        }

        fn settle(&mut self, position: usize, used: u32) {
            $each!(self, settle(position, used));
        }

        fn note_first_item(&mut self) {
            $each!(self, note_first_item());
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn fault(&self, can_wait: bool) -> Option<Fault> {
            $any!(self, fault(can_wait))
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn can_refuse(&self) -> bool {
            $any!(self, can_refuse().then_some(())).is_some()
        }

        fn is_critical(&self) -> bool {
            $any!(self, is_critical().then_some(())).is_some()
        }

        fn is_strained(&self) -> bool {
            $any!(self, is_strained().then_some(())).is_some()
        }

        fn key(&self) -> Option<&str> {
            $any!(self, key())
        }

        fn queue(&self) -> Option<Queue<'_>> {
            $any!(self, queue())
        }

        fn forbids_retry(&self, delay: Duration) -> Option<GiveUp> {
            $any!(self, forbids_retry(delay))
        }
    };
}

macro_rules! both {
    ($pair:ident, $($step:tt)+) => {{ $pair.0.$($step)+; $pair.1.$($step)+ }};
}
macro_rules! either {
    ($pair:ident, $($step:tt)+) => { $pair.0.$($step)+.or_else(|| $pair.1.$($step)+) };
}

/// The type says which gates there are, so the steps of all others are compiled away.
impl<A: Gate, B: Gate> Gate for (A, B) {
    in_order!(both, either);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_acquire(&mut self, is_last: bool) -> bool {
        self.0.try_acquire(is_last && !self.1.can_refuse()) && self.1.try_acquire(is_last)
    }

    fn wait(&mut self, is_last: bool, waker: Option<&Waker>) -> Wait {
        let is_first_last = is_last && !self.1.can_refuse();
        match self.0.wait(is_first_last, waker) {
            Wait::Admitted if !self.1.try_acquire(is_last) => {}
            other => return other,
        }
        match self.1.wait(is_last, waker) {
            // The call that freed this permit may have opened a breaker.
            Wait::Admitted => self.0.wait(is_first_last, waker),
            Wait::Until(until) => {
                Wait::Until(self.0.stand_by().map_or(until, |own| own.min(until)))
            }
            refused @ Wait::Refused(_) => refused,
        }
    }

    fn stand_by(&mut self) -> Option<Instant> {
        self.0.stand_by().into_iter().chain(self.1.stand_by()).min()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suspend(&mut self) {
        self.1.suspend();
        self.0.suspend();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_succeed(&mut self) -> bool {
        self.1.try_succeed() && self.0.try_succeed()
    }
}

macro_rules! each {
    ($list:ident, $($step:tt)+) => { for gate in $list.as_mut_slice() { gate.$($step)+ } };
}
macro_rules! any {
    ($list:ident, $($step:tt)+) => { $list.as_slice().iter().find_map(|gate| gate.$($step)+) };
}

macro_rules! lists {
    ($([$($generics:tt)*] $List:ty),+) => {$(
        impl<G: Gate, $($generics)*> Gate for $List {
            in_order!(each, any);

            #[inline]
            fn try_acquire(&mut self, is_last: bool) -> bool {
                let last = is_last.then(|| self.as_slice().len());
                (1..).zip(self).all(|(number, gate)| gate.try_acquire(Some(number) == last))
            }

            fn wait(&mut self, is_last: bool, waker: Option<&Waker>) -> Wait {
                let last = is_last.then(|| self.as_slice().len());
                let mut answers = (1..).zip(self).map(|(number, gate)| {
                    gate.try_acquire(Some(number) == last);
                    gate.wait(Some(number) == last, waker)
                });
                answers.find(|wait| !matches!(wait, Wait::Admitted)).unwrap_or(Wait::Admitted)
            }

            fn stand_by(&mut self) -> Option<Instant> {
                self.as_mut_slice().iter_mut().filter_map(G::stand_by).min()
            }

            #[inline]
            fn suspend(&mut self) {
                self.as_mut_slice().iter_mut().rev().for_each(G::suspend);
            }

            #[inline]
            fn try_succeed(&mut self) -> bool {
                self.as_mut_slice().iter_mut().rev().all(G::try_succeed)
            }
        }
    )+};
}

lists!([] Option<G>, [const N: usize] [G; N]);
