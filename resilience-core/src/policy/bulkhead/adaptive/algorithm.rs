//! The contract of a limit algorithm. It knows nothing of permits, queues or single calls.

/// Turns one measurement after another into a concurrency limit.
pub(crate) trait LimitAlgorithm: Default {
    /// Brings a limit of `calls` into force, because calls have become [late](Self::late).
    fn start(&mut self, calls: u64);

    /// Learns from a round. Gives the reason if that moves the limit.
    fn update(&mut self, round: &Measurement) -> Option<Reason>;

    /// Takes the usual latency to be at least so many seconds, whatever the rounds have shown.
    fn allow(&mut self, latency: f64);

    /// Ends the limit, and keeps what is known of the dependency.
    fn lift(&mut self);

    /// How many calls may run at once, if a limit is in force.
    fn limit(&self) -> Option<u64>;

    /// Whether a limit is in force that has not yet been seen to help.
    fn is_on_trial(&self) -> bool;

    /// A call that takes more seconds than this is late. It is infinite before the first round.
    fn late(&self) -> f64;
}

/// What one round of calls has shown. Times are in seconds, and hung calls are left out of the counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Measurement {
    /// The time in which the fastest quarter of the calls ended. A queue delays even these calls,
    /// while a share of slow work does not.
    pub(super) fast: f64,
    pub(super) median: f64,
    /// The time by which the queue's length is estimated. It is `fast`, or on a server the fastest answer.
    pub(super) floor: f64,
    /// The calls that ended each second.
    pub(super) throughput: f64,
    /// The mean number of calls in flight as the round's calls began.
    pub(super) load: f64,
    /// The calls that run or wait now.
    pub(super) demand: f64,
    /// Whether the limit has kept a call from starting.
    pub(super) has_held_back: bool,
    /// Whether most calls were lost. The times then mean nothing.
    pub(super) is_lost: bool,
}

impl Measurement {
    /// One figure by which rounds are compared. It varies less than either of its parts.
    pub(super) fn latency(&self) -> f64 {
        self.fast.midpoint(self.median)
    }

    /// The throughput that this load would have in the long run, by Little's law. Unlike `throughput`,
    /// it leaves out the calls of an earlier limit.
    pub(super) fn rate(&self) -> f64 {
        self.load / self.latency()
    }
}

/// Why the limit has moved. The [rules](super) explain each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    LatencyRose,
    Queue,
    Room,
    SlowerWork,
    Probe,
    ProbeEnded,
    Losses,
    Futile,
    Unused,
    Silence,
    Opened,
    Renewed,
    Expired,
}

impl Reason {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::LatencyRose => "latency_rose",
            Self::Queue => "queue",
            Self::Room => "room",
            Self::SlowerWork => "slower_work",
            Self::Probe => "probe",
            Self::ProbeEnded => "probe_ended",
            Self::Losses => "losses",
            Self::Futile => "futile",
            Self::Unused => "unused",
            Self::Silence => "silence",
            Self::Opened => "opened",
            Self::Renewed => "renewed",
            Self::Expired => "expired",
        }
    }
}
