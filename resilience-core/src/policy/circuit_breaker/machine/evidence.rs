//! Which failures' texts the machine asks for. Making one costs many times what a failing call does,
//! so it is only those that an opening may have to show.

use super::states::Machine;
use crate::outcome::failure_text::Blank;
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::settings::Window;
use crate::util::clock::{Nanos, SECOND};

impl Machine {
    /// Just after a failure was recorded: the place for its text, if that is wanted.
    #[inline]
    pub(crate) fn ask_for_text(&mut self, now: impl Fn() -> Nanos) -> Option<Blank> {
        let is_wanted = match self.state {
            State::Open | State::HalfOpen => true,
            State::Closed => self.may_open_without_failure(&now),
            State::ForcedOpen | State::Disabled | State::MetricsOnly => false,
        };
        is_wanted.then(|| self.last_failures.ask_for_text(now()))
    }

    /// A success opens it by completing `min_calls`, or after older ones have left a time window.
    #[inline]
    fn may_open_without_failure(&self, now: impl Fn() -> Nanos) -> bool {
        let (tally, min_calls) = (self.tally(), u64::from(self.settings.min_calls));
        let may_breach = || {
            self.may_trip
                && tally.failures * 100 >= min_calls * u64::from(self.settings.failure_rate)
        };
        match self.settings.window {
            _ if tally.calls < min_calls => may_breach(),
            Window::Time(_) => {
                may_breach()
                    && self
                        .last_failures
                        .text()
                        .is_none_or(|&(_, at)| now().saturating_sub(at) >= SECOND)
            }
            _ => false,
        }
    }

    /// The latest failure, while failures have it open or half-open.
    pub(crate) fn failure_text(&self) -> Option<&Blank> {
        let reasons = self.history.reason.into_iter().chain(self.history.failed_trial());
        let is_for_failures = reasons.map(Reason::failures).any(|failures| failures > 0);
        self.last_failures.text().filter(|_| is_for_failures).map(|(text, _)| text)
    }
}
