//! Ordinary traffic to a dependency that is well, where one caller makes many bad calls.
//!
//! Only the good calls are scored. Times are in seconds, and a pace multiplies the rates.

use std::ops::Range;

use super::dependency::{Excess, Model};
use super::player::Play;
use super::traffic::{Call, Class, Traffic, Work};

pub const GOOD: Class = Class::tenant("good");
const BAD: Call = Call { class: Class::tenant("bad"), is_bad: true, ..Call::PLAIN };
const IMPATIENT: Call = Call { is_bad: false, patience: 1.0, ..BAD };

const CALM: f64 = 300.0;
const NUISANCE: f64 = 1800.0;
const QUICK: f64 = 0.03;

pub struct Case {
    pub name: &'static str,
    script: fn(&mut Script),
}

impl Case {
    pub fn play(&self, pace: f64, seed: u64) -> Play {
        let (traffic, model) = (Traffic::new(seed), Model::with_room_for_all());
        let mut script = Script { traffic, model, pace, act: 0.0..0.0 };
        (self.script)(&mut script);
        Play { model: script.model, traffic: script.traffic, scored: script.act }
    }
}

macro_rules! cases {
    ($($name:literal: |$it:ident| $script:expr,)*) => {
        &[$(Case { name: $name, script: |$it| _ = $script }),*]
    };
}

pub const CASES: &[Case] = cases![
    "a poison job": |it| it.after_calm(2.0).poison(1),
    "a poison job, quiet": |it| it.after_calm(0.2).poison(1),
    "a poison job after an outage": |it| it.after_outage(2.0).poison(1),
    "an impatient client": |it| it.after_calm(1.0).impatient_client(),
    "an impatient client, quiet": |it| it.after_calm(0.2).impatient_client(),
    "long polls in a select!": |it| it.after_calm(0.1).long_polls(1.0),
    // The protected replica always loses the race, so its calls count as good unless they are refused.
    "the slower of two replicas": |it| {
        it.then(CALM).offer(Call { class: GOOD, patience: 0.12, ..Call::PLAIN }, 10.0, 0.2)
    },
    "a bad tenant that retries": |it| {
        it.after_calm(6.0).offer(Call { retries: &[0.1, 0.2], ..BAD }, 4.0, QUICK)
    },
    "a server that sheds its excess": |it| {
        it.model = Model::steady(Excess::Fails, 20.0 * it.pace);
        it.then(30.0).good(100.0, 0.1).then(60.0).good(1000.0, 0.1)
    },
    "a batch after an outage": |it| {
        for is_bad in [false, false, true, false] {
            it.then(1800.0 / it.pace).then(1.0);
            it.batch(it.act.start, is_bad);
        }
    },
    "bursts beside a poison job": |it| it.then(CALM).bursts().then(NUISANCE).bursts().poison(1),
    "bursts beside an impatient client": |it| {
        it.then(CALM).bursts().then(NUISANCE).bursts().impatient_client()
    },
    "a poison job from start-up": |it| it.then(NUISANCE).good(2.0, QUICK).poison(1),
    "a poison job from start-up, quiet": |it| it.then(NUISANCE).good(0.5, QUICK).poison(1),
    "a poison job after a start in an outage": |it| {
        it.then(CALM).offer(BAD, 0.5, QUICK).then(NUISANCE).good(0.5, QUICK).poison(1)
    },
    "a poison job as night falls": |it| it.as_night_falls().poison(1),
    "an impatient client as night falls": |it| it.as_night_falls().impatient_client(),
    "an impatient client after an outage": |it| it.after_outage(2.0).impatient_client(),
    "busy long polls after an outage": |it| it.after_outage(2.0).long_polls(0.1),
    "eight slow poison jobs after an outage": |it| it.after_outage(2.0).repeat(BAD, 8, (0.1, 0.0), 5.0),
    "three poison jobs beside slow calls": |it| {
        it.then(CALM).good(2.0, 5.0).then(NUISANCE).good(2.0, 5.0).poison(3)
    },
];

/// Writes a play as one act after another. The last act is scored.
struct Script {
    traffic: Traffic,
    model: Model,
    pace: f64,
    act: Range<f64>,
}

impl Script {
    /// Begins the next act.
    fn then(&mut self, length: f64) -> &mut Self {
        self.act = self.act.end..self.act.end + length;
        self
    }

    fn offer(&mut self, like: Call, rate: f64, takes: f64) -> &mut Self {
        self.traffic.like = like;
        self.traffic.randomly(self.act.clone(), rate * self.pace, about(takes));
        self
    }

    fn repeat(&mut self, like: Call, callers: usize, gaps: (f64, f64), takes: f64) -> &mut Self {
        self.traffic.like = like;
        self.traffic.in_loops(self.act.clone(), callers, gaps, about(takes));
        self
    }

    fn good(&mut self, rate: f64, takes: f64) -> &mut Self {
        self.offer(Call { class: GOOD, ..Call::PLAIN }, rate, takes)
    }

    fn after_calm(&mut self, rate: f64) -> &mut Self {
        self.then(CALM).good(rate, QUICK).then(NUISANCE).good(rate, QUICK)
    }

    fn after_outage(&mut self, rate: f64) -> &mut Self {
        self.then(CALM).good(rate, QUICK).then(60.0).offer(BAD, rate, QUICK);
        self.then(NUISANCE).good(rate, QUICK)
    }

    fn as_night_falls(&mut self) -> &mut Self {
        self.then(CALM).good(20.0, QUICK).then(NUISANCE).good(0.5, QUICK)
    }

    fn batch(&mut self, at: f64, is_bad: bool) {
        self.traffic.like = Call { class: GOOD, is_bad, ..Call::PLAIN };
        self.traffic.at_once(at, 100, about(0.1));
    }

    /// A batch about every half minute. The act is drawn out to end with one.
    fn bursts(&mut self) -> &mut Self {
        let mut at = self.act.start;
        while at < self.act.end {
            at += (20.0 + 20.0 * self.traffic.random.f64()) / self.pace;
            self.batch(at, false);
        }
        self.act.end = at + 0.1;
        self
    }

    /// Workers that each retry one job which always fails.
    fn poison(&mut self, workers: usize) -> &mut Self {
        self.repeat(BAD, workers, (0.1 / self.pace, 0.0), QUICK)
    }

    /// It gives up on reports that take three seconds.
    fn impatient_client(&mut self) -> &mut Self {
        self.offer(IMPATIENT, 10.0, 3.0)
    }

    /// Three callers that give up on each poll, and start at most one in each `period`.
    fn long_polls(&mut self, period: f64) -> &mut Self {
        self.repeat(IMPATIENT, 3, (0.0, period), 30.0)
    }
}

fn about(time: f64) -> Work {
    Work::Between(0.8 * time, 1.2 * time)
}
