//! The one timer of an attempt, which serves its delay, its waits and its timeout in turn.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::task::coop::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until};

pin_project_lite::pin_project! {
    /// It is set only when something is pending, so that nothing else needs a runtime.
    #[derive(Default)]
    pub(crate) struct Alarm {
        #[pin]
        pub(super) sleep: Option<Sleep>,
    }
}

impl Alarm {
    /// Waits for the moment that it is set to. If it is not set, `moment` gives one.
    #[inline]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        moment: impl FnOnce() -> Instant,
    ) -> Poll<()> {
        let mut sleep = self.project().sleep;
        if sleep.is_none() {
            sleep.set(Some(sleep_until(moment())));
        }
        let running = sleep.as_mut().as_pin_mut().expect("it is set");
        // A busy body may spend the task's whole cooperative budget on every poll.
        let poll = pin!(unconstrained(running)).poll(context);
        if poll.is_ready() {
            sleep.set(None);
        }
        poll
    }

    /// Waits for `moment`, whatever it was set to.
    pub(super) fn poll_until(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        moment: Instant,
    ) -> Poll<()> {
        if self.sleep.as_ref().is_some_and(|sleep| sleep.deadline() != moment) {
            self.as_mut().clear();
        }
        self.poll(context, || moment)
    }

    /// Whether it is set to a moment more than this long ago.
    pub(super) fn is_overdue_by(&self, margin: Duration) -> bool {
        self.sleep
            .as_ref()
            .is_some_and(|sleep| crate::util::clock::now() - sleep.deadline() > margin)
    }

    pub(crate) fn clear(self: Pin<&mut Self>) {
        self.project().sleep.set(None);
    }
}
