//! A round times the next few calls that begin, and gives one measurement.
//!
//! It follows calls from their start. The next few *answers* would not do: the fast ones come first,
//! and they may have begun under an earlier limit.

use super::algorithm::Measurement;
use super::signal::Signal;
use super::tuning::{LARGEST_ROUND, SMALLEST_ROUND};
use crate::util::clock::{Nanos, SECOND};

pub(super) fn seconds(time: Nanos) -> f64 {
    time as f64 / SECOND as f64
}

pub(super) struct Round {
    start: Nanos,
    members: usize,
    /// Whether it has turned a call away.
    is_closed: bool,
    last_joined: Nanos,
    /// The calls that were in flight as each member began: their sum, and the number of terms.
    loads: (u64, u64),
    /// The shortest times of the members that were served, in order. A lost one counts as endless.
    times: [Nanos; LARGEST_ROUND / 2],
    ended: usize,
    lost: usize,
    /// These two cover every call that has ended during the round, member or not.
    all_ended: usize,
    all_late: usize,
    has_held_back: bool,
}

impl Round {
    pub(super) fn new(now: Nanos) -> Self {
        Self {
            start: now,
            members: 0,
            is_closed: false,
            last_joined: now,
            loads: (0, 0),
            times: [Nanos::MAX; LARGEST_ROUND / 2],
            ended: 0,
            lost: 0,
            all_ended: 0,
            all_late: 0,
            has_held_back: false,
        }
    }

    /// Tells whether the call becomes a member. A round has as many members as there are calls in
    /// flight and not `hung`, within bounds, because that many begin in the time of one call.
    pub(super) fn join(&mut self, began: Nanos, in_flight: u64, hung: u64) -> bool {
        let wanted = if self.is_closed { 0 } else { in_flight.saturating_sub(hung) as usize };
        self.is_closed |= self.members >= wanted.clamp(SMALLEST_ROUND, LARGEST_ROUND);
        let is_member = began > self.start && (!self.is_closed || self.members < SMALLEST_ROUND);
        if is_member {
            self.members += 1;
            self.last_joined = self.last_joined.max(began);
            self.loads = (self.loads.0 + in_flight, self.loads.1 + 1);
        }
        is_member
    }

    /// `has_joined` is what [`Self::join`] said, in this round or an earlier one.
    pub(super) fn end(&mut self, began: Nanos, has_joined: bool, took: Nanos, signal: Signal) {
        let is_member = has_joined && began > self.start;
        if signal == Signal::Nothing {
            self.members = self.members.saturating_sub(is_member.into());
            return;
        }
        self.all_ended += 1;
        self.all_late += usize::from(signal != Signal::InTime);
        self.ended += usize::from(is_member);
        self.lost += usize::from(is_member && signal == Signal::Lost);
        if is_member && signal != Signal::Lost {
            let place = self.times.partition_point(|&time| time <= took);
            if let Some(last) = self.times[place..].last_mut() {
                *last = took;
                self.times[place..].rotate_right(1);
            }
        }
    }

    pub(super) fn hold_back(&mut self) {
        self.has_held_back = true;
    }

    pub(super) fn age(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.start)
    }

    /// The least time that the running members have taken, once there are enough members.
    pub(super) fn waited(&self, now: Nanos) -> Option<Nanos> {
        (self.members >= SMALLEST_ROUND).then(|| now.saturating_sub(self.last_joined))
    }

    /// Whether three quarters of the members take more than `late` seconds. Some calls must have ended
    /// late, so that a hang or a sudden pause does not count.
    pub(super) fn is_late(&self, late: f64, now: Nanos) -> bool {
        self.all_late >= SMALLEST_ROUND / 4
            && self
                .known_up_to(now)
                .is_some_and(|known| seconds(self.quartile(1).min(known)) > late)
    }

    /// Gives the measurement once no running member can change it. The `hung` calls are left out.
    pub(super) fn measure(&self, demand: u64, hung: u64, now: Nanos) -> Option<Measurement> {
        let (known, is_lost) = (self.known_up_to(now)?, 2 * self.lost > self.members);
        let (fast, median) = (self.quartile(1), self.quartile(2));
        (median <= known || is_lost).then(|| Measurement {
            fast: seconds(fast),
            median: seconds(median.max(1)),
            floor: seconds(fast),
            throughput: self.all_ended as f64 / seconds(self.age(now).max(1)),
            load: (self.loads.0 as f64 / self.loads.1 as f64 - hung as f64).max(1.0),
            demand: demand.saturating_sub(hung) as f64,
            has_held_back: self.has_held_back,
            is_lost,
        })
    }

    /// No running member can end with a shorter time than this.
    fn known_up_to(&self, now: Nanos) -> Option<Nanos> {
        self.waited(now).map(|waited| if self.ended >= self.members { Nanos::MAX } else { waited })
    }

    fn quartile(&self, quarters: usize) -> Nanos {
        self.times[self.members * quarters / 4 - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::{Round, SECOND, Signal};

    /// Sixteen calls began after a second, and some have ended after so many seconds.
    fn round(ends: &[(usize, u64, Signal)]) -> Round {
        let mut round = Round::new(0);
        assert_eq!((0..20).filter(|_| round.join(SECOND, 10, 0)).count(), 16);
        for &(calls, took, signal) in ends {
            (0..calls).for_each(|_| round.end(SECOND, true, took * SECOND, signal));
        }
        round
    }

    #[test]
    fn it_is_measured_once_half_of_its_calls_have_ended() {
        let measure = |slow| {
            let round = round(&[(4, 1, Signal::InTime), (slow, 3, Signal::Late)]);
            round.measure(10, 2, 4 * SECOND).map(|it| (it.fast, it.median, it.load))
        };
        assert_eq!([measure(3), measure(4)], [None, Some((1.0, 3.0, 8.0))]);
    }

    #[test]
    fn a_fast_quarter_or_a_hang_is_not_late() {
        let is_late = |ends: &[_]| round(ends).is_late(2.0, 9 * SECOND);
        assert!(is_late(&[(3, 1, Signal::InTime), (4, 3, Signal::Late)]));
        assert!(!is_late(&[(4, 1, Signal::InTime), (12, 3, Signal::Late)]));
        assert!(!is_late(&[]));
    }

    #[test]
    fn it_is_lost_once_more_than_half_of_its_calls_are() {
        let is_lost = |lost| {
            let round = round(&[(4, 1, Signal::InTime), (lost, 3, Signal::Lost)]);
            round.measure(10, 0, 4 * SECOND).map(|it| it.is_lost)
        };
        assert_eq!([is_lost(8), is_lost(9)], [None, Some(true)]);
    }

    #[test]
    fn a_call_that_says_nothing_is_replaced() {
        let mut round = round(&[(1, 0, Signal::Nothing)]);
        assert_eq!([0, 1].map(|_| round.join(2 * SECOND, 10, 0)), [true, false]);
    }
}
