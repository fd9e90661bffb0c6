//! A window of calls, of time, or of whichever holds more.
//!
//! Twenty calls of a busy service are a few milliseconds, which one blip fills. Two seconds of a
//! quiet one hold too few calls to evaluate. The automatic window is right for both.

use super::last_calls::LastCalls;
use super::last_slices::LastSlices;
use super::tally::Tally;
use crate::policy::circuit_breaker::automatic::tuning;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::settings::Window;
use crate::util::clock::{Nanos, SECOND};

#[derive(Debug)]
pub(crate) struct SlidingWindow {
    calls: Option<LastCalls>,
    time: Option<LastSlices>,
}

impl SlidingWindow {
    /// A keyed breaker's time window grows with use, as most keys make few calls.
    pub(crate) fn new(settings: &CircuitBreakerSettings, is_keyed: bool) -> Self {
        let mut window = match settings.window {
            Window::Calls(size) => Self { calls: Some(LastCalls::new(size)), time: None },
            Window::Time(time) => {
                Self { calls: None, time: Some(LastSlices::new(SECOND, time.as_secs(), !is_keyed)) }
            }
            Window::Auto => Self {
                calls: None,
                time: Some(LastSlices::new(tuning::WINDOW_SLICE, tuning::WINDOW_SLICES, true)),
            },
        };
        window.set_reach(settings);
        window
    }

    /// Follows `min_calls`, which is how far a window of time reaches back, if it does.
    pub(crate) fn set_reach(&mut self, settings: &CircuitBreakerSettings) {
        let size = settings.min_calls;
        match settings.window {
            Window::Calls(_) => {}
            Window::Time(_) if settings.is_min_calls_written => self.calls = None,
            _ => self.calls.get_or_insert_with(|| LastCalls::new(size)).resize(size),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.calls.iter_mut().for_each(LastCalls::clear);
        self.time.iter_mut().for_each(LastSlices::clear);
    }

    /// Both parts end with the latest call, so the larger holds the other.
    pub(crate) fn tally(&self) -> Tally {
        let calls = self.calls.as_ref().map(LastCalls::tally).unwrap_or_default();
        let time = self.time.as_ref().map(LastSlices::tally);
        time.filter(|time| time.calls >= calls.calls).unwrap_or(calls)
    }

    /// About when its latest call ended. One that keeps no dates takes that to be `now`.
    pub(crate) fn latest_call(&self, now: Nanos) -> Option<Nanos> {
        match (&self.calls, &self.time) {
            (Some(calls), Some(_)) => calls.latest(),
            _ => (self.tally().calls > 0).then_some(now),
        }
    }

    /// When time alone can next change the window.
    pub(crate) fn next_expiry(&self) -> Nanos {
        self.time.as_ref().map_or(Nanos::MAX, LastSlices::end_of_slice)
    }

    pub(crate) fn record(&mut self, call: Tally, now: impl Fn() -> Nanos) {
        let now = if self.time.is_some() { now() } else { 0 };
        self.expire(now);
        if let Some(time) = &mut self.time {
            time.record(call);
        }
        if let Some(calls) = &mut self.calls {
            calls.record(call, now);
        }
    }

    /// Adds a run of successes that ended while [`Self::next_expiry`] gave `expiry`.
    pub(crate) fn record_earlier(&mut self, successes: u64, expiry: Nanos) {
        let run = Tally::of(successes, false, false);
        let ended = if self.time.is_some() { expiry - 1 } else { 0 };
        if let Some(time) = &mut self.time {
            time.record_earlier(run, ended);
        }
        if let Some(calls) = &mut self.calls {
            calls.record(run, ended);
        }
    }

    /// Forgets what has grown too old. A count window knows no age.
    pub(crate) fn expire(&mut self, now: Nanos) {
        let Some(time) = &mut self.time else { return };
        time.expire(now);
        if let Some(calls) = &mut self.calls {
            calls.expire(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const AUTO: CircuitBreakerSettings = CircuitBreakerSettings::AUTOMATIC;

    /// The calls in the window after a hundred, with this gap between them.
    fn calls_held(settings: &CircuitBreakerSettings, gap: Nanos) -> u64 {
        let mut window = SlidingWindow::new(settings, false);
        (0..100).for_each(|call| window.record(Tally::of(1, false, false), || call * gap));
        window.tally().calls
    }

    #[test]
    fn the_automatic_window_holds_two_seconds_or_min_calls_whichever_is_more() {
        assert_eq!([0, SECOND / 20, SECOND].map(|gap| calls_held(&AUTO, gap)), [100, 40, 20]);
    }

    #[test]
    fn a_time_window_reaches_back_unless_min_calls_is_written() {
        let window = Window::Time(Duration::from_secs(5));
        for (is_min_calls_written, calls) in [(false, 20), (true, 5)] {
            let settings = CircuitBreakerSettings { window, is_min_calls_written, ..AUTO };
            assert_eq!(calls_held(&settings, SECOND), calls);
        }
    }

    #[test]
    fn a_count_window_neither_reads_the_clock_nor_ages() {
        let settings = CircuitBreakerSettings { window: Window::Calls(5), ..AUTO };
        let mut window = SlidingWindow::new(&settings, false);
        window.record(Tally::of(1, true, false), || unreachable!());
        window.expire(Nanos::MAX);
        assert_eq!((window.tally().failures, window.next_expiry()), (1, Nanos::MAX));
    }
}
