//! A trouble is a spell of bad weather between two calms. This turns one into a play. Times are in seconds.

use super::dependency::{ColdRestart, Excess, Health, Model};
use super::player::Play;
use super::score::Score;
use super::traffic::{Call, Traffic, exponential, normal};

/// Seconds of calm before the trouble, and after it.
pub const CALM: f64 = 30.0;

/// The traffic and the dependency's health at one moment.
#[derive(Clone, Copy)]
pub struct Weather {
    /// Calls a second, at random moments.
    pub rate: f64,
    /// Calls that arrive together.
    pub burst: u32,
    pub workers: f64,
    /// The median time that a request takes a worker.
    pub work: f64,
    /// The sigma of that time's logarithm.
    pub spread: f64,
    /// The share of requests that fail, at once.
    pub failing: f64,
    /// Requests are accepted and never answered.
    pub hanging: bool,
}

impl Weather {
    fn health(self) -> Health {
        let Self { workers, work, failing, hanging, .. } = self;
        Health { workers, work, failing, hanging }
    }

    /// The requests a second that the workers can serve.
    fn capacity(self) -> f64 {
        // Timers round up to a millisecond.
        self.workers.ceil() / (self.work * (self.spread * self.spread / 2.0).exp() + 0.0005)
    }
}

/// What a good policy does about a trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Refusing cannot help, so it does nothing.
    Harmless,
    /// Nothing is served for a while. Calls should stop, and start again when that is over.
    Outage,
    /// Some calls can be served, but only if not all are sent.
    Overload,
    /// Made to mislead it. It should do little harm.
    Awkward,
}

#[derive(Clone, Copy)]
pub struct Trouble {
    pub name: &'static str,
    pub kind: Kind,
    pub calm: Weather,
    /// The weather so many seconds into the trouble.
    pub during: fn(Weather, f64) -> Weather,
    pub lasts: f64,
    /// How long a caller waits before it drops its call.
    pub patience: f64,
    /// Afterwards its cache is empty: work takes this many times longer, and less with each answer
    /// that a caller still waits for.
    pub cold: f64,
    /// The answers that bring about two thirds of the warmth back.
    pub cache: f64,
    /// The replicas that share the traffic, each with policies of its own.
    pub replicas: u32,
}

impl Trouble {
    /// The same with so many times the traffic and the latency, and workers and a cache to match.
    pub fn scaled(mut self, traffic: f64, latency: f64) -> Self {
        self.calm.rate *= traffic;
        self.calm.work *= latency;
        self.calm.workers *= traffic * latency;
        self.cache *= traffic;
        self
    }

    pub fn play(self, seed: u64) -> (Play, Prospects) {
        let (mut traffic, mut prospects) = (Traffic::new(seed), Prospects::default());
        let (random, patience) = (&mut traffic.random, self.patience);
        let (mut at, end) = (0.0, CALM + self.lasts + CALM);
        while at < end {
            // Timers round up to a millisecond.
            let sent = (at * 1000.0).ceil() / 1000.0;
            let weather = self.weather(sent);
            for _ in 0..weather.burst {
                let (size, luck) = ((weather.spread * normal(random)).exp(), random.f64());
                if weather.health().serves_none() {
                    prospects.hopeless += 1.0;
                } else if at >= CALM && luck >= weather.failing && weather.work * size < patience {
                    prospects.possible += (weather.capacity() / weather.rate).min(1.0);
                }
                let replica = if self.replicas > 1 { random.u32(..self.replicas) } else { 0 };
                traffic.calls.push(Call { at, replica, size, luck, patience, ..Call::PLAIN });
            }
            at += exponential(random) * f64::from(weather.burst) / weather.rate;
        }
        let restart = ColdRestart { at: CALM + self.lasts, slowdown: self.cold, cache: self.cache };
        let model = Model::new(Excess::Queues, move |at| self.weather(at).health());
        (
            Play { model: Model { restart: Some(restart), ..model }, traffic, scored: CALM..end },
            prospects,
        )
    }

    fn weather(&self, at: f64) -> Weather {
        let age = at - CALM;
        if (0.0..self.lasts).contains(&age) { (self.during)(self.calm, age) } else { self.calm }
    }
}

/// What a caller who knew everything would expect of a trouble's calls.
#[derive(Clone, Copy, Default)]
pub struct Prospects {
    /// The calls that could be served, from the start of the trouble to the end of the calm after it.
    possible: f64,
    /// The calls that are made while none can be served.
    hopeless: f64,
}

impl Prospects {
    pub fn judge(self, score: Score) -> Outcome {
        Outcome {
            served: (100.0 * score.all.served / self.possible).min(100.0),
            wasted: (self.hopeless > 0.0).then(|| 100.0 * f64::from(score.wasted) / self.hopeless),
            score,
        }
    }
}

/// A score, set against the prospects.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The percent served, of the calls that could have been.
    pub served: f64,
    /// The percent that reached the dependency, of the calls that had no hope.
    pub wasted: Option<f64>,
    pub score: Score,
}
