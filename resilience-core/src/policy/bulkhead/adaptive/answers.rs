//! What a server's answers show of a queue that all its clients share.
//!
//! Such a queue delays every request. A client can make its own requests as slow as it likes, but not
//! those of another. So the queue is no longer than the fastest answer of each period.
//!
//! A client can also send so many quick requests that the ordinary answers to others look late. But no
//! request *overtakes* another in a shared queue. So if an answer comes after one to a request that began
//! 100 ms later, those 100 ms are its *own work*. The usual latency is never taken to be less than that.

use super::tuning::{
    BRIEF_ANSWER, IGNORED_BRIEF_ANSWERS, OWN_WORK_MEMORY, OWN_WORK_PERIODS, SERVER_PROOF,
    SHORTEST_LATE_RUN,
};
use crate::util::clock::Nanos;

#[derive(Default)]
pub(super) struct Answers {
    /// The late answers in a row, and when the first of them came.
    late_run: Option<(u64, Nanos)>,
    period: Period,
    fastest_before: Option<Nanos>,
    /// The own work that each of the latest periods has shown.
    shown: [Nanos; OWN_WORK_PERIODS],
    own_work: Nanos,
}

#[derive(Default)]
struct Period {
    ends: Nanos,
    brief_answers: u64,
    fastest: Option<Nanos>,
    /// When the newest request that has been answered began.
    newest: Nanos,
    /// The times by which answers were overtaken: their sum, and that of their squares.
    overtaken: (f64, f64),
}

impl Answers {
    /// Tells whether the answer counts. A few brief ones do not, or a health check would hide the queue.
    pub(super) fn record(&mut self, began: Nanos, is_late: bool, now: Nanos) -> bool {
        if now >= self.period.ends {
            self.begin_period(now);
        }
        let (period, took) = (&mut self.period, now.saturating_sub(began));
        period.brief_answers += u64::from(took < BRIEF_ANSWER);
        if took < BRIEF_ANSWER && period.brief_answers <= IGNORED_BRIEF_ANSWERS {
            return false;
        }
        period.fastest = Some(period.fastest.map_or(took, |fastest| fastest.min(took)));
        period.newest = period.newest.max(began);
        let by = (period.newest - began) as f64;
        period.overtaken = (period.overtaken.0 + by, period.overtaken.1 + by * by);

        let (answers, since) = self.late_run.unwrap_or((0, now));
        self.late_run = is_late.then_some((answers + 1, since));
        true
    }

    /// Each time is weighted by itself, so that quick requests do not dilute the slow ones. Only what all
    /// the latest periods have shown counts, so that a rare slow request does not lengthen the queue.
    fn begin_period(&mut self, now: Nanos) {
        let (sum, squares) = self.period.overtaken;
        self.shown.rotate_right(1);
        self.shown[0] = (squares / sum.max(1.0)) as Nanos;
        let remembered = self.own_work - self.own_work / OWN_WORK_MEMORY;
        self.own_work = self.shown.into_iter().min().unwrap_or(0).max(remembered);
        self.fastest_before = self.period.fastest;
        self.period = Period { ends: now.saturating_add(SERVER_PROOF), ..Period::default() };
    }

    /// The fastest answer of this period and the one before.
    pub(super) fn fastest(&self) -> Nanos {
        self.period.fastest.into_iter().chain(self.fastest_before).min().unwrap_or(Nanos::MAX)
    }

    pub(super) fn own_work(&self) -> Nanos {
        self.own_work
    }

    /// Whether answers have been late for so long that another client would have had one in time.
    pub(super) fn are_all_late(&self, now: Nanos) -> bool {
        self.late_run.is_some_and(|(answers, since)| {
            answers >= SHORTEST_LATE_RUN && now.saturating_sub(since) >= SERVER_PROOF
        })
    }

    /// A new limit needs new evidence.
    pub(super) fn forget_late_run(&mut self) {
        self.late_run = None;
    }
}

#[cfg(test)]
mod tests {
    use super::{Answers, SERVER_PROOF};
    use crate::util::clock::SECOND;

    const MILLI: u64 = SECOND / 1000;

    /// For five seconds an answer comes each millisecond, after the milliseconds that `took` gives for it.
    fn own_work(took: impl Fn(u64) -> u64) -> u64 {
        let mut answers = Answers::default();
        for now in 10_000..15_000 {
            answers.record((now - took(now)) * MILLI, false, now * MILLI);
        }
        answers.own_work() / MILLI
    }

    #[test]
    fn own_work_is_what_slow_answers_take_beyond_the_shared_queue() {
        let mix = |queue: u64| own_work(|now| queue + if now % 100 == 1 { 101 } else { 10 });
        assert_eq!([mix(0), mix(2000)], [90, 90]);
    }

    #[test]
    fn a_growing_queue_or_a_rare_answer_shows_no_own_work() {
        assert_eq!(own_work(|now| now / 2), 0);
        assert_eq!(own_work(|now| if now % 1000 == 1 { 5000 } else { 10 }), 0);
        assert_eq!(own_work(|now| if now % 1000 == 1 { 10 } else { 5000 }), 0);
    }

    #[test]
    fn only_the_third_brief_answer_of_a_period_breaks_a_late_run() {
        let mut answers = Answers::default();
        (0..8).for_each(|_| _ = answers.record(0, true, SECOND));
        assert!(!answers.are_all_late(SECOND + SERVER_PROOF - 1));
        let are_all_late = [(); 3].map(|()| {
            answers.record(SECOND, false, SECOND + MILLI);
            answers.are_all_late(SECOND + SERVER_PROOF)
        });
        assert_eq!(are_all_late, [true, true, false]);
    }
}
