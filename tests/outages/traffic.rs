//! The calls of a play: who makes them, when, and how much work they are. Times are in seconds.

use std::ops::Range;

use fastrand::Rng;
use resilience_core::Priority;

/// Longer than any play.
pub const FOR_EVER: f64 = 86_400.0;

/// Calls that are scored together. Each class is also a tenant.
#[derive(Clone, Copy)]
pub struct Class {
    pub name: &'static str,
    pub priority: Priority,
}

impl Class {
    pub const HIGH: Self = Self { name: "high", priority: Priority::High };
    pub const NORMAL: Self = Self::tenant("normal");
    pub const LOW: Self = Self { name: "low", priority: Priority::Low };
    pub const QUIET: Self = Self::tenant("quiet");

    pub const fn tenant(name: &'static str) -> Self {
        Self { name, priority: Priority::Normal }
    }
}

#[derive(Clone, Copy)]
pub struct Call {
    pub at: f64,
    pub class: Class,
    /// The replica that makes it. Each has policies of its own.
    pub replica: u32,
    /// Its work, in the units of the dependency's `Health::work`.
    pub size: f64,
    /// It is turned away if this is below the share of requests that are.
    pub luck: f64,
    /// It fails after its work is done, however well the dependency is.
    pub is_bad: bool,
    /// How long its caller waits for an attempt before it drops it.
    pub patience: f64,
    /// The delays after which its caller tries again.
    pub retries: &'static [f64],
}

impl Call {
    pub const PLAIN: Self = Self {
        at: 0.0,
        class: Class::NORMAL,
        replica: 0,
        size: 1.0,
        luck: 1.0,
        is_bad: false,
        patience: FOR_EVER,
        retries: &[],
    };
}

/// How the sizes of calls are spread.
#[derive(Clone, Copy)]
pub enum Work {
    Exactly(f64),
    Between(f64, f64),
    /// A median, and the sigma of the logarithm.
    LogNormal(f64, f64),
    /// Sizes, each with its share of the calls.
    Mix(&'static [(f64, f64)]),
}

impl Work {
    /// A size in whole milliseconds, as the timers know no finer ones.
    pub fn draw(self, random: &mut Rng) -> f64 {
        let size = match self {
            Self::Exactly(size) => size,
            Self::Between(least, most) => least + (most - least) * random.f64(),
            Self::LogNormal(median, sigma) => median * (sigma * normal(random)).exp(),
            Self::Mix(sizes) => {
                let mut lot = random.f64();
                let drawn = sizes.iter().find(|(_, share)| {
                    lot -= share;
                    lot < 0.0
                });
                drawn.unwrap_or(&sizes[0]).0
            }
        };
        (size * 1000.0).round().max(1.0) / 1000.0
    }
}

/// A caller that makes its next call when the last has ended.
#[derive(Clone, Copy)]
pub struct Loop {
    pub first: Call,
    pub work: Work,
    pub until: f64,
    /// The time from the end of a call to the next.
    pub pause: f64,
    /// The least time from the start of a call to the next.
    pub period: f64,
}

/// The traffic of one play. Each method adds calls like `self.like`.
pub struct Traffic {
    pub calls: Vec<Call>,
    pub loops: Vec<Loop>,
    pub random: Rng,
    pub like: Call,
}

impl Traffic {
    pub fn new(seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        Self { calls: Vec::new(), loops: Vec::new(), random, like: Call::PLAIN }
    }

    /// The calls that are added from now on are of this class.
    pub fn of(&mut self, class: Class) -> &mut Self {
        self.like.class = class;
        self
    }

    pub fn at_once(&mut self, at: f64, calls: u32, work: Work) -> &mut Self {
        for _ in 0..calls {
            self.calls.push(Call { at, size: work.draw(&mut self.random), ..self.like });
        }
        self
    }

    pub fn evenly(&mut self, span: Range<f64>, rate: f64, work: Work) -> &mut Self {
        let moments = (0..u32::MAX).map(|index| span.start + f64::from(index) / rate);
        for at in moments.take_while(|at| span.contains(at)) {
            self.at_once(at, 1, work);
        }
        self
    }

    pub fn randomly(&mut self, span: Range<f64>, rate: f64, work: Work) -> &mut Self {
        self.in_bursts(span, rate, 1, work)
    }

    /// Bursts of `calls` at random moments, which add up to `rate` calls a second.
    pub fn in_bursts(&mut self, span: Range<f64>, rate: f64, calls: u32, work: Work) -> &mut Self {
        let mut at = span.start;
        loop {
            at += exponential(&mut self.random) * f64::from(calls) / rate;
            if at >= span.end {
                return self;
            }
            self.at_once(at, calls, work);
        }
    }

    pub fn in_loops(
        &mut self,
        span: Range<f64>,
        callers: usize,
        (pause, period): (f64, f64),
        work: Work,
    ) -> &mut Self {
        let first = Call { at: span.start, ..self.like };
        self.loops.extend(vec![Loop { first, work, until: span.end, pause, period }; callers]);
        self
    }

    /// Gives a fifth of the calls so far high priority, and half of them low priority.
    pub fn with_mixed_priorities(&mut self) -> &mut Self {
        for call in &mut self.calls {
            call.class = match self.random.u8(..10) {
                0..2 => Class::HIGH,
                2..5 => Class::NORMAL,
                _ => Class::LOW,
            };
        }
        self
    }

    /// Spreads the calls so far over this many replicas.
    pub fn among_replicas(&mut self, replicas: u32) -> &mut Self {
        for call in &mut self.calls {
            call.replica = self.random.u32(..replicas);
        }
        self
    }
}

pub fn normal(random: &mut Rng) -> f64 {
    (2.0 * exponential(random)).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

pub fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}
