//! One limit on all the time that a piece of work may take, which the calls inside it know of.
//!
//! A deadline comes from [`within`], from a [`timeout`](macro@crate::timeout)'s `total`, or from
//! `grpc-timeout` on the tonic server layer. A timeout's `after` is none. It reaches the calls whose
//! [callers](crate#calls-inside-calls) have it, and below it:
//!
//! - no guarded body starts once it has passed. Where the owner of the deadline cannot drop the call, as in
//!   another task or thread, the call gives `TimedOut`. A function with only a retry, a hedge or a fallback
//!   has no such error, and runs there;
//! - a rate limit whose turn would come too late refuses at once;
//! - a retry whose delay would pass it gives its last result;
//! - the tonic client layer sends what is left to the next server;
//! - a call that it cuts short counts as dropped, not as failed. So does a failure in its last tenth or
//!   its last millisecond, such as the next server's `DeadlineExceeded`. If all calls end that way, a
//!   breaker [finds the hang](macro@crate::circuit_breaker#hangs).
//!
//! ```
//! use std::{io, time::Duration};
//!
//! use resilience_core::{deadline, retry};
//!
//! #[retry(attempts = 10, delay = "400ms", multiplier = 1, jitter = 0)]
//! async fn fetch(tries: &mut u32) -> io::Result<()> {
//!     *tries += 1;
//!     Err(io::Error::other("down"))
//! }
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! let mut tries = 0;
//! let in_time = deadline::within(Duration::from_secs(1), fetch(&mut tries)).await;
//! assert_eq!((in_time.unwrap().unwrap_err().to_string(), tries), ("down".into(), 3));
//! # }
//! ```
//!
//! A spawned task has no callers. Hand it the deadline with [`context::carry`](crate::context::carry).

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::alarm::Alarm;
use super::context::{self as call_context, Deadline, Facts};
use crate::outcome::error::Unavailable;

/// Runs `future` for at most `duration` from now, and then drops it. With zero, it is never polled.
///
/// It needs a tokio runtime with its timer enabled.
///
/// # Errors
///
/// The time is up: [`TimedOut`](crate::UnavailableKind::TimedOut), with the name `deadline`.
pub fn within<F: IntoFuture>(
    duration: Duration,
    future: F,
) -> impl Future<Output = Result<F::Output, Unavailable>> {
    Within::new(Some(Deadline::after(duration)), future.into_future())
}

/// The least time that any deadline around this code has left, or `None` if there is none.
pub fn remaining() -> Option<Duration> {
    call_context::deadline().map(Deadline::remaining)
}

pin_project_lite::pin_project! {
    pub(crate) struct Within<F> {
        #[pin]
        future: Option<F>,
        #[pin]
        alarm: Alarm,
        deadline: Option<Deadline>,
        has_started: bool,
        is_remote: bool,
    }
}

impl<F> Within<F> {
    pub(crate) fn new(deadline: Option<Deadline>, future: F) -> Self {
        let (future, alarm) = (Some(future), Alarm::default());
        Self { future, alarm, deadline, has_started: false, is_remote: false }
    }

    /// For a deadline that a client has sent. It passes there first, by however long the request took
    /// to come, so that client's leaving is taken for its passing.
    #[allow(dead_code, reason = "only the tower layer needs it")]
    pub(crate) fn remote(deadline: Option<Deadline>, future: F) -> Self {
        let mut within = Self::new(deadline, future);
        within.is_remote = true;
        within
    }

    /// One step of the work, which `poll` takes.
    pub(crate) fn poll_with<T>(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut F>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<Result<T, Unavailable>> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut().expect("it is not polled after its end");
        let Some(deadline) = *this.deadline else { return poll(future, context).map(Ok) };
        let _scope = deadline.enter();
        // Its answer may have come in time, and only this poll be late. A client that has left wants none.
        if !deadline.has_passed() || *this.has_started && !*this.is_remote {
            *this.has_started = true;
            if let Poll::Ready(output) = poll(future, context) {
                return Poll::Ready(Ok(output));
            }
            if !deadline.has_passed() {
                ready!(this.alarm.poll(context, || deadline.at));
            }
        }
        this.future.set(None);
        Poll::Ready(Err(timed_out(*this.has_started)))
    }

    /// Its error, if it has passed.
    #[allow(dead_code, reason = "only the tower layer needs it")]
    pub(crate) fn expiry(&self) -> Option<Unavailable> {
        self.deadline.filter(|deadline| deadline.has_passed()).map(|_| timed_out(self.has_started))
    }
}

fn timed_out(has_started: bool) -> Unavailable {
    if has_started {
        call_context::tell(Facts::TIMED_OUT);
    }
    Deadline::error().after_running(has_started || call_context::is_repeating())
}

impl<F: Future> Future for Within<F> {
    type Output = Result<F::Output, Unavailable>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_with(context, F::poll)
    }
}
