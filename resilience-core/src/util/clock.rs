//! Tokio's clock as plain numbers, which fit in atomics and cannot overflow.

use std::time::Duration;

use tokio::time::Instant;

/// Nanoseconds: a length of time, or a moment counted from a [`Clock`]'s start.
pub(crate) type Nanos = u64;

pub(crate) const SECOND: Nanos = 1_000_000_000;

#[inline]
pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_secs().saturating_mul(SECOND).saturating_add(duration.subsec_nanos().into())
}

/// Tokio's time. With `test-util`, asking for that panics in a thread-local's destructor.
#[inline]
pub(crate) fn now() -> Instant {
    if crate::util::per_thread::is_alive() {
        Instant::now()
    } else {
        std::time::Instant::now().into()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Clock {
    start: Instant,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { start: now() }
    }

    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.moment(now())
    }

    #[inline]
    pub(crate) fn moment(&self, instant: Instant) -> Nanos {
        instant.checked_duration_since(self.start).map_or(0, nanos)
    }

    pub(crate) fn instant(&self, moment: Nanos) -> Instant {
        self.start + Duration::from_nanos(moment)
    }
}
