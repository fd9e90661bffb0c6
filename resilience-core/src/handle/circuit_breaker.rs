use std::fmt;

use super::guard::call_through;
use super::named::Handle;
use crate::call::Call;
use crate::call::gate::gate;
use crate::outcome::OutcomeKind;
use crate::outcome::classifier::Plain;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::{by_type, of_display};
use crate::policy::Deferred;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::state::{Mode, State};
use crate::policy::circuit_breaker::{BreakerGate, CircuitBreakerSettings, Order};
use crate::registry::{Lease, Registry};
use crate::settings::Builder;

/// A circuit breaker. [`circuit_breaker`](macro@crate::circuit_breaker) describes how it behaves.
///
/// ```
/// use std::time::Duration;
///
/// use resilience_core::{CircuitBreaker, State};
///
/// let disk = CircuitBreaker::builder("disk").window(2).cooldown(Duration::from_secs(30)).register()?;
/// for _ in 0..2 {
///     let _ = disk.call_sync(|| std::fs::read("/no/such/file"));
/// }
/// assert_eq!(disk.state(), State::Open);
/// assert!(disk.try_acquire().is_err());
/// # Ok::<(), resilience_core::DeclarationError>(())
/// ```
pub type CircuitBreaker = Handle<CircuitBreakerSettings>;

impl Registry {
    /// The circuit breaker of this name.
    pub fn circuit_breaker(&self, name: &str) -> Option<CircuitBreaker> {
        self.find(name).map(Handle::of)
    }
}

impl CircuitBreaker {
    /// Runs `body` if the breaker admits it. Every `Err` is a failure; to classify a result yourself,
    /// or to have its
    /// [text](crate::Event::error) logged, use [`try_acquire`](Self::try_acquire).
    ///
    /// # Errors
    ///
    /// The body's error, or the refusal.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        call_through((), gate(self.core()), body)
    }

    /// Like [`call`](Self::call), for synchronous code. It needs no runtime.
    ///
    /// # Errors
    ///
    /// The body's error, or the refusal.
    pub fn call_sync<T, E: From<Unavailable>>(
        &self,
        body: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut call = Call::new((), gate(self.core()));
        let result = call.run_blocking(body);
        call.finish(&Plain, by_type, result).into_result(E::from)
    }

    /// Asks to make one call, whose outcome is reported on the permit.
    ///
    /// # Errors
    ///
    /// The breaker is open, or every slot for a probe or of a slow start is taken.
    pub fn try_acquire(&self) -> Result<CircuitBreakerPermit, Unavailable> {
        Call::new((), gate(self.core.clone())).try_admit().map(CircuitBreakerPermit)
    }

    /// Waits until a call would be admitted. It reserves nothing, so another caller may come first:
    /// keep the job on a refusal, and wait again.
    ///
    /// On a keyed name, wait on the handle that [`for_key`](Self::for_key) gives.
    ///
    /// ```
    /// # use resilience_core::{Unavailable, circuit_breaker, registry};
    /// #[circuit_breaker(name = "mail")]
    /// async fn send(mail: &str) -> Result<(), Unavailable> {
    ///     // …
    /// #   Ok(())
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let breaker = registry().circuit_breaker("mail").unwrap();
    /// for mail in ["welcome", "receipt"] {
    ///     // Its only error is a refusal. Any other needs a limit, or a pause, of its own.
    ///     while let Err(Unavailable { .. }) = send(mail).await {
    ///         breaker.ready().await;
    ///     }
    /// }
    /// # }
    /// ```
    pub async fn ready(&self) {
        self.core.ready().await;
    }

    /// The state now. Reading it uses no probe. A keyed name has that of its
    /// [worst key](crate::CircuitBreakerStats).
    pub fn state(&self) -> State {
        if self.instance.is_keyed() && !self.core.has_key() {
            self.instance.stats().state
        } else {
            self.core.state()
        }
    }

    /// Refuses all calls until [`reset`](Self::reset).
    ///
    /// Like the other controls, it acts on every key, or on one alone through
    /// [`for_key`](Self::for_key).
    pub fn force_open(&self) {
        self.hold(Control::new(Mode::ForcedOpen));
    }

    /// Lets all calls through and records nothing, until [`reset`](Self::reset).
    pub fn disable(&self) {
        self.hold(Control::new(Mode::Disabled));
    }

    /// Records calls but never opens, until [`reset`](Self::reset).
    pub fn metrics_only(&self) {
        self.hold(Control::new(Mode::MetricsOnly));
    }

    /// Closes the breaker with an empty window. The lifetime counters go on. If a `mode` is
    /// configured, the breaker returns to that; one key returns to the mode of its name.
    pub fn reset(&self) {
        self.obey(&Order::new(None, None));
    }

    /// Sets a control in place of any earlier one. One on a name replaces those on its keys.
    ///
    /// When a timed control ends, the one that it replaced applies again, unless that has run out too.
    /// If there is none, the breaker returns to its configured `mode`, and a key to the mode of its name.
    ///
    /// No timer is involved: the first call or read after the end finds it over, and announces that.
    /// Until then, each call takes the breaker's lock.
    pub fn hold(&self, control: Control) {
        self.obey(&Order::new(Some(control), None));
    }

    /// Does what [`hold`](Self::hold) does, or with `None` what [`reset`](Self::reset) does, if the
    /// name's [`version`](crate::CircuitBreakerStats::version) is still this one, and tells whether it
    /// was. So a decision that was made on an old snapshot cannot undo someone else's.
    #[must_use]
    pub fn set_control_if(&self, version: u64, control: Option<Control>) -> bool {
        self.obey(&Order::new(control, Some(version)))
    }

    pub(crate) fn obey(&self, order: &Order) -> bool {
        if self.core.has_key() {
            if !order.is_reset() {
                self.core.track();
            }
            return self.core.obey_alone(order);
        }
        let (mut deferred, mut is_in_time) = (Deferred::default(), true);
        self.instance.change_all(|breaker| {
            is_in_time = is_in_time && breaker.obey(order, &mut deferred);
        });
        deferred.run();
        is_in_time
    }
}

#[cfg(feature = "chaos")]
impl CircuitBreaker {
    /// Starts a drill on this breaker, in this process, in place of any that is running on its name.
    /// Through [`for_key`](Self::for_key), it hits that key alone.
    ///
    /// # Errors
    ///
    /// The drill is out of range. Nothing changes.
    pub fn start_drill(&self, drill: crate::Drill) -> Result<(), crate::DrillError> {
        drill.check()?;
        let by = drill.signature.clone();
        self.core.set_drill(Some(drill), by, None);
        Ok(())
    }

    /// Ends the drill early, if there is one. Calls that it has made wait go on waiting.
    pub fn stop_drill(&self) {
        self.core.set_drill(None, crate::Signature::default(), None);
    }
}

impl Builder<CircuitBreakerSettings> {
    /// Marks a dependency whose success must never be faked, as the flag `critical` does.
    pub fn critical(mut self) -> Self {
        self.marks.critical = true;
        self
    }
}

/// Leave for one call. It borrows nothing, so it can live as long as a stream or a response body.
///
/// Dropped without a report, it counts as a dropped call. That holds during a panic too, which may be
/// that of any other part of its task.
#[must_use = "report the outcome with `success`, `failure` or `ignore`"]
pub struct CircuitBreakerPermit(Call<(), BreakerGate<Lease<CircuitBreakerSettings>>>);

impl CircuitBreakerPermit {
    /// Records a success.
    pub fn success(self) {
        self.0.report(OutcomeKind::Success, None);
    }

    /// Records a failure.
    pub fn failure(self) {
        self.0.report(OutcomeKind::Failure, None);
    }

    /// The same, with the [text](crate::Event::error) that an opening will carry.
    pub fn failure_with(self, error: impl fmt::Display) {
        self.0.report(OutcomeKind::Failure, Some(&|| of_display(&error)));
    }

    /// Ends a call that says nothing about the dependency's health.
    pub fn ignore(self) {
        self.0.report(OutcomeKind::Ignored, None);
    }
}

impl fmt::Debug for CircuitBreakerPermit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CircuitBreakerPermit").finish_non_exhaustive()
    }
}
