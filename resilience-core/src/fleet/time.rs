//! The server's time, which is the only one that replicas have in common.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

/// Milliseconds since 1970 on the server's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub(super) struct Time(pub(super) u64);

impl Time {
    /// In the year 4199. No arithmetic on earlier times can overflow.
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

/// One reading of the server's clock. It was made after its request was `sent`, so the times that
/// follow from it are never early: a token is never dated before it was spent.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClockReading {
    pub(super) sent: Instant,
    /// Rounded down.
    pub(super) time: Time,
}

impl ClockReading {
    pub(super) fn at(self, moment: Instant) -> Time {
        let time = self.time + Duration::from_millis(1) + (moment - self.sent);
        Time(time.0.saturating_sub(millis(self.sent - moment).saturating_sub(1)))
    }

    pub(super) fn now(self) -> Time {
        self.at(Instant::now())
    }
}
