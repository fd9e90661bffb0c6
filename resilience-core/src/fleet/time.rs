//! The fleet's time, which the scripts keep. It is the only one that replicas have in common.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

/// Milliseconds since 1970, roughly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub(super) struct Time(pub(super) u64);

impl Time {
    /// In the year 4199. No arithmetic on earlier times can overflow, and Lua's numbers hold them exactly.
    const LAST: u64 = 1 << 46;

    /// The next multiple of `step`.
    pub(super) fn round_up(self, step: Duration) -> Self {
        Self(self.0.next_multiple_of(millis(step).max(1)))
    }
}

impl TryFrom<u64> for Time {
    type Error = &'static str;

    fn try_from(millis: u64) -> Result<Self, Self::Error> {
        if millis <= Self::LAST { Ok(Self(millis)) } else { Err("a time is out of range") }
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self((self.0 + millis(duration)).min(Self::LAST))
    }
}

/// Zero if the other is later.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// Rounded up.
pub(super) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos().div_ceil(1_000_000))
        .map_or(Time::LAST, |it| it.min(Time::LAST))
}

/// Tells the fleet's time from this replica's own.
#[derive(Clone, Copy, Debug)]
pub(super) struct FleetClock {
    /// When a request was sent, and the time that its script read. That was later, so the times that follow
    /// from it are never early: a token is never dated before it was spent.
    anchor: (Instant, Time),
    /// When the latest answer came, and the time that its script read.
    latest: (Instant, Time),
}

impl FleetClock {
    /// The anchor stays while it is about right, so that a token keeps its date.
    pub(super) fn set(earlier: Option<Self>, sent: Instant, time: Time) -> Self {
        let is_right =
            |clock: &Self| clock.now() >= time && clock.at(sent) <= time + Duration::from_millis(3);
        let anchor = earlier.filter(is_right).map_or((sent, time), |clock| clock.anchor);
        Self { anchor, latest: (Instant::now(), time) }
    }

    pub(super) fn at(self, moment: Instant) -> Time {
        let (sent, time) = self.anchor;
        let time = time + Duration::from_millis(1) + (moment - sent);
        Time(time.0.saturating_sub(millis(sent - moment).saturating_sub(1)))
    }

    pub(super) fn now(self) -> Time {
        self.at(Instant::now())
    }

    /// The earliest that it can be, even if this replica's clock is a little fast.
    pub(super) fn earliest(self) -> Time {
        let (received, time) = self.latest;
        let passed = received.elapsed();
        time + passed.saturating_sub(passed / 10_000 + Duration::from_millis(1))
    }
}
