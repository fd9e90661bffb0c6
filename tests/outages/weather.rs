//! What a simulated dependency goes through. Times are in seconds.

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
    pub fn serves_none(self) -> bool {
        self.hanging || self.failing >= 1.0
    }

    /// The requests a second that the workers can serve.
    pub fn capacity(self) -> f64 {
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
}
