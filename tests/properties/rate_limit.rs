//! A real rate limit against a list of every admission. Times are in milliseconds.

use std::time::Duration;

use resilience_core::{RateLimit, bulkhead, rate_limit, registry};

use crate::caller::{Body, Caller, Ending, Error};
use crate::cases::{Case, configure, for_each_case, millis, pass, settle};

const PER: u64 = 1000;

#[rate_limit(name = "modelled", rate = 1, per = "1s")]
async fn guarded(body: Body) -> Result<(), Error> {
    body.run().await
}

#[derive(Debug)]
enum Step {
    Start,
    Leave(usize),
    Pass(u64),
    Configure { rate: usize, wait: u64 },
}

#[derive(Default)]
struct History {
    rate: usize,
    wait: u64,
    admissions: Vec<u64>,
    refusals: u64,
    /// In order of arrival.
    waiting: Vec<Caller>,
}

impl History {
    fn random_settings(case: &mut Case) -> Step {
        Step::Configure { rate: case.rng.usize(1..=4), wait: case.pick(&[0, 500, 1000, 2500]) }
    }

    fn random_step(&self, case: &mut Case) -> Step {
        match case.rng.u32(..100) {
            0..10 if !self.waiting.is_empty() => Step::Leave(case.rng.usize(..self.waiting.len())),
            10..45 => Step::Pass(case.pick(&[1, 100, 250, 499, 500, 1000])),
            _ => Step::Start,
        }
    }

    /// When each of `calls` in a line gets its turn, if all go as early as they can.
    fn turns(&self, now: u64, calls: usize) -> Vec<u64> {
        let mut times = self.admissions.clone();
        for _ in 0..calls {
            let blocker = times.len().checked_sub(self.rate).map(|position| times[position]);
            times.push(blocker.map_or(now, |time| now.max(time + PER)));
        }
        times.split_off(self.admissions.len())
    }

    /// Takes a step, checks that the rate was kept, and gives the waits of the calls refused.
    async fn take(&mut self, case: &mut Case, step: Step) -> Vec<u64> {
        case.note(&step);
        match step {
            Step::Start => self.waiting.push(Caller::spawn(guarded)),
            Step::Leave(position) => self.waiting.remove(position).end(Ending::Cancelled),
            Step::Pass(time) => pass(time).await,
            Step::Configure { rate, wait } => {
                configure(&format!("[rate_limit.modelled]\nrate = {rate}\nwait = '{wait}ms'"));
                (self.rate, self.wait) = (rate, wait);
            }
        }
        settle().await;

        let admitted = self.waiting.extract_if(.., |caller| caller.started().is_some());
        let mut times: Vec<_> = admitted.filter_map(|caller| caller.started()).collect();
        times.sort();
        for time in times.into_iter().map(|time| case.millis_at(time)) {
            self.admissions.push(time);
            let stretch = self.admissions.iter().filter(|&&other| time - other < PER).count();
            assert!(stretch <= self.rate, "{stretch} calls in the stretch up to {time} ms");
        }

        let refused = self.waiting.extract_if(.., |caller| caller.refused().is_some());
        let wait = |caller: Caller| millis(caller.refused().unwrap().1.retry_after().unwrap());
        let waits: Vec<_> = refused.map(wait).collect();
        self.refusals += waits.len() as u64;

        let real = registry().rate_limit("modelled").unwrap().snapshot();
        assert_eq!(
            [real.admitted, real.waiting, real.rejected],
            [self.admissions.len() as u64, self.waiting.len() as u64, self.refusals]
        );
        waits
    }
}

#[test]
fn no_stretch_admits_more_than_the_rate() {
    for_each_case(async |case| {
        let mut history = History::default();
        for index in 0..100 {
            let step = if index == 0 || case.chance(5) {
                History::random_settings(case)
            } else {
                history.random_step(case)
            };
            history.take(case, step).await;
        }

        history.take(case, Step::Pass(3000)).await;
        assert!(history.waiting.is_empty(), "a call outstayed the longest wait");
    });
}

#[test]
fn each_call_gets_the_earliest_turn_or_is_refused_at_once() {
    for_each_case(async |case| {
        let mut history = History::default();
        let settings = History::random_settings(case);
        history.take(case, settings).await;
        for _ in 0..100 {
            let step = history.random_step(case);
            let (now, before) = (case.now(), history.admissions.len());
            let mut turns = history.turns(now, history.waiting.len() + 1);
            let mut refusal = None;
            match step {
                Step::Start => {
                    refusal =
                        turns.pop_if(|turn| *turn > now + history.wait).map(|turn| turn - now);
                }
                Step::Leave(_) => turns.truncate(history.waiting.len() - 1),
                _ => turns.truncate(history.waiting.len()),
            }

            assert_eq!(history.take(case, step).await, Vec::from_iter(refusal), "the refusals");
            turns.retain(|&turn| turn <= case.now());
            assert_eq!(history.admissions[before..], turns, "the admissions");
        }
    });
}

#[test]
fn no_stretch_starts_more_bodies_than_the_rate_behind_a_bulkhead_and_no_turn_is_lost() {
    #[rate_limit(name = "held", rate = 1, per = "1s")]
    #[bulkhead(name = "held", max = 2, wait = "2s", queue = 4)]
    async fn stacked(body: Body) -> Result<(), Error> {
        body.run().await
    }

    for_each_case(async |case| {
        let (rate, wait) = (case.rng.usize(1..=5), case.pick(&[0, 1000, 2500]));
        configure(&format!("[rate_limit.held]\nrate = {rate}\nwait = '{wait}ms'"));
        let (mut waiting, mut running, mut starts) = (Vec::new(), Vec::<Caller>::new(), Vec::new());
        for _ in 0..100 {
            let step = case.rng.u32(..100);
            case.note(&step);
            match step {
                0..50 => waiting.push(Caller::spawn(stacked)),
                50..70 => pass(case.pick(&[1, 250, 999, 1000])).await,
                70..75 if !waiting.is_empty() => {
                    waiting.remove(case.rng.usize(..waiting.len())).end(Ending::Cancelled);
                }
                _ => running.drain(..).for_each(|caller| caller.end(case.pick(&Ending::ALL))),
            }
            settle().await;
            for caller in waiting.extract_if(.., |caller| caller.started().is_some()) {
                starts.extend(caller.started().map(|time| case.millis_at(time)));
                running.push(caller);
            }
        }
        starts.sort_unstable();
        assert!(starts.windows(rate + 1).all(|run| run[rate] - run[0] >= PER), "{starts:?}");

        waiting.into_iter().chain(running).for_each(|caller| caller.end(Ending::Cancelled));
        pass(PER).await;
        let real = registry().rate_limit("held").unwrap().snapshot();
        assert_eq!([real.available, real.waiting], [rate as u64, 0]);
    });
}

/// Above a rate of 1,024 calls share the entries of the log, so a turn may come back late.
#[test]
fn a_high_rate_is_never_exceeded_and_barely_undershot() {
    const LONG_PER: u64 = 10_240;
    const LATENESS: u64 = LONG_PER / 1024;

    for_each_case(async |case| {
        let rate = case.rng.u16(1025..1200);
        let builder = RateLimit::builder("high").per(Duration::from_millis(LONG_PER));
        let limit = builder.rate(rate.into()).register().unwrap();
        let mut admissions = Vec::new();
        for _ in 0..12 {
            let (now, calls) = (case.now(), case.rng.u32(..1200));
            case.note(&calls);
            let within = |admissions: &[u64], length| {
                admissions.len() - admissions.partition_point(|&time| time + length <= now)
            };
            for _ in 0..calls {
                if limit.try_acquire().is_err() {
                    assert!(within(&admissions, LONG_PER + LATENESS) >= rate.into());
                    break;
                }
                admissions.push(now);
            }
            assert!(within(&admissions, LONG_PER) <= rate.into());
            pass(case.pick(&[1, 5, 9, 10, LONG_PER - 5, LONG_PER - 1, LONG_PER])).await;
        }
    });
}

#[tokio::test(start_paused = true)]
async fn a_raised_rate_serves_those_who_wait() {
    let _isolation = resilience_core::testing::isolate();
    configure("[rate_limit.modelled]\nwait = '1s'");
    let [_first, waiting] = [(); 2].map(|()| Caller::spawn(guarded));
    settle().await;

    configure("[rate_limit.modelled]\nwait = '1s'\nrate = 2");
    settle().await;
    assert!(waiting.started().is_some());
}
