//! The trait by which a policy lists its metrics and its status fields. It depends on no exporter, so
//! Prometheus, OpenTelemetry and the status page all read one list. Each policy implements it in its own
//! `metrics.rs`.
#![cfg_attr(not(feature = "admin"), allow(dead_code, reason = "the rest is for the status page"))]

use std::borrow::Cow;
use std::ops::Deref;
use std::time::Duration;

use crate::policy::Policy;

pub(crate) trait Metrics: Policy {
    /// Names and labels are Resilience4j's wherever the meaning is the same.
    const METRICS: &'static [Metric<Self>];

    /// How one key reads. `None` for a policy that has no keys.
    const KEY: Option<fn(&Self::Core) -> KeyRow>;

    /// The fields of `stats` in the status.
    fn status(stats: &Self::Stats) -> Vec<Fact>;

    /// The lifetime totals behind its chart.
    fn traffic(stats: &Self::Stats) -> Traffic;

    /// The lifetime count of each event that traffic causes, by its `type` in the event stream.
    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)>;

    /// The limit that it has set itself, while it has one.
    fn own_limit(_: View<'_, Self>) -> Option<OwnLimit> {
        None
    }
}

/// A limit on concurrent calls that no setting wrote. The page shows it as it is told here.
#[cfg_attr(feature = "admin", derive(serde::Serialize))]
pub(crate) struct OwnLimit {
    pub(crate) calls: u64,
    /// What the instance is doing, for its badge.
    pub(crate) word: &'static str,
    pub(crate) why: &'static str,
}

/// What a metric or the page may read of an instance. It dereferences to the stats.
pub(crate) struct View<'a, P: Policy> {
    pub(crate) settings: &'a P,
    pub(crate) stats: &'a P::Stats,
    pub(crate) is_keyed: bool,
}

impl<P: Policy> Deref for View<'_, P> {
    type Target = P::Stats;

    fn deref(&self) -> &P::Stats {
        self.stats
    }
}

pub(crate) struct Metric<P: Policy> {
    /// Without the `_total` that Prometheus adds to a counter.
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) values: Values<P>,
}

/// The type of a metric, and the way to read it from one instance.
pub(crate) enum Values<P: Policy> {
    Counter(Read<P, u64>),
    Gauge(Read<P, u64>),
    FloatGauge(Read<P, f64>),
}

pub(crate) type Read<P, T> = fn(View<'_, P>) -> Vec<MetricSample<T>>;

pub(crate) struct MetricSample<T> {
    pub(crate) labels: Vec<(&'static str, Cow<'static, str>)>,
    pub(crate) value: T,
}

/// One sample, or none for `None`.
pub(crate) fn one<T>(value: impl Into<Option<T>>) -> Vec<MetricSample<T>> {
    value.into().map(|value| MetricSample { labels: Vec::new(), value }).into_iter().collect()
}

/// One sample for each value of `label`.
pub(crate) fn by<T, const N: usize>(
    label: &'static str,
    cases: [(&'static str, T); N],
) -> Vec<MetricSample<T>> {
    cases.map(|(case, value)| MetricSample { labels: vec![(label, case.into())], value }).into()
}

/// A field of the status, with its name.
pub(crate) type Fact = (&'static str, Datum);

pub(crate) enum Datum {
    Count(u64),
    Decimal(f64),
    Text(String),
    /// Given in milliseconds, so its field's name ends in `_ms`.
    Time(Duration),
    /// A number that counts nothing.
    Serial(u64),
    Record(Vec<Fact>),
    /// Text that only the token shows. Without it the field is left out.
    Secret(Option<String>),
    Absent,
}

macro_rules! data {
    ($($Type:ty => $Variant:ident),+) => {$(
        impl From<$Type> for Datum {
            fn from(value: $Type) -> Self {
                Self::$Variant(value.into())
            }
        }
    )+};
}
data!(u64 => Count, u32 => Count, f64 => Decimal, String => Text, &str => Text, Duration => Time);

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, T::into)
    }
}

/// These fields of `$stats` under their own names, and any that are spelled out.
macro_rules! facts {
    ($stats:ident: $($field:ident),+ $(; $($name:literal: $value:expr),+)?) => {
        vec![$((stringify!($field), $stats.$field.into()),)+ $($(($name, $value.into()),)+)?]
    };
}
pub(crate) use facts;

/// One key in the list of an instance's keys.
pub(crate) struct KeyRow {
    /// The keys with the most are listed first.
    pub(crate) trouble: u64,
    pub(crate) fact: Fact,
}

/// The counters of every policy in one shape, so that one chart fits them all.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "admin", derive(serde::Serialize))]
pub(crate) struct Traffic {
    /// All calls, those below included.
    pub(crate) calls: u64,
    /// Calls that ran and failed, where the policy classifies failures.
    pub(crate) failed: u64,
    /// Calls that the policy refused, timed out, saved by a retry or answered with a fallback.
    pub(crate) intervened: u64,
    /// Calls that a breaker admitted and their callers gave up on.
    pub(crate) dropped: u64,
}

impl Traffic {
    pub(crate) fn new(passed: u64, failed: u64, intervened: u64) -> Self {
        Self { calls: passed + failed + intervened, failed, intervened, dropped: 0 }
    }

    pub(crate) fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn combine(self, other: Self, with: fn(u64, u64) -> u64) -> Self {
        Self {
            calls: with(self.calls, other.calls),
            failed: with(self.failed, other.failed),
            intervened: with(self.intervened, other.intervened),
            dropped: with(self.dropped, other.dropped),
        }
    }
}
