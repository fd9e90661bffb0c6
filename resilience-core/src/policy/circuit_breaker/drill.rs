//! Trouble on purpose, to see what a service does in an outage.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::policy::circuit_breaker::signature::Signature;

const USUAL: Duration = Duration::from_secs(300);
const LONGEST: Duration = Duration::from_secs(3600);

/// Makes a share of one circuit breaker's calls fail or wait, for five minutes unless it says otherwise.
/// Nothing but [`start_drill`](crate::CircuitBreaker::start_drill) starts one.
///
/// A drilled call passes all gates first, and the policies take it for real: the breaker counts it,
/// a timeout cuts it short, a retry repeats it and a fallback answers for it.
///
/// ```
/// use std::time::Duration;
///
/// use resilience_core::{CircuitBreaker, Drill, Unavailable, UnavailableKind};
///
/// let pricing = CircuitBreaker::builder("pricing").register()?;
/// pricing.start_drill(Drill::fail(100).by("ana").lasting(Duration::from_secs(60)))?;
/// let error: Unavailable = pricing.call_sync(|| Ok(450)).unwrap_err();
/// assert_eq!((error.kind(), error.may_have_run()), (UnavailableKind::Drill, false));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "give it to `CircuitBreaker::start_drill`"]
pub struct Drill {
    percent: u32,
    wait: Option<Duration>,
    duration: Duration,
    pub(crate) signature: Signature,
    pub(super) stopped_by: Option<Signature>,
    /// The one key that it hits.
    pub(crate) key: Option<Arc<str>>,
}

impl Drill {
    /// This percentage of the calls fail with [`UnavailableKind::Drill`](crate::UnavailableKind::Drill).
    /// Their bodies do not start.
    pub fn fail(percent: u32) -> Self {
        let signature = Signature::default();
        Self { percent, wait: None, duration: USUAL, signature, stopped_by: None, key: None }
    }

    /// This percentage of the calls wait before their bodies start, though not beyond the drill's
    /// duration. A blocking call blocks its thread. `try_acquire` never waits, and is left alone.
    pub fn delay(percent: u32, wait: Duration) -> Self {
        Self { wait: Some(wait), ..Self::fail(percent) }
    }

    /// Makes it last this long, which is an hour at most.
    pub fn lasting(self, duration: Duration) -> Self {
        Self { duration, ..self }
    }

    /// Says who runs it, as for a [control](crate::Control::by).
    pub fn by(self, who: impl AsRef<str>) -> Self {
        Self { signature: self.signature.by(who.as_ref()), ..self }
    }

    /// Says why.
    pub fn because(self, why: impl AsRef<str>) -> Self {
        Self { signature: self.signature.because(why.as_ref()), ..self }
    }

    /// The percentage of calls that it hits.
    pub fn percent(&self) -> u32 {
        self.percent
    }

    /// How long they wait. `None` if they fail.
    pub fn wait(&self) -> Option<Duration> {
        self.wait
    }

    /// How long it lasts.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Who runs it, if that was said.
    pub fn who(&self) -> Option<&str> {
        self.signature.who()
    }

    /// Why, if that was said.
    pub fn why(&self) -> Option<&str> {
        self.signature.why()
    }

    /// In [`DrillEnded`](crate::EventKind::DrillEnded), who stopped or replaced it, and why. `None` if
    /// it ran to its end.
    pub fn stopped_by(&self) -> Option<&Signature> {
        self.stopped_by.as_ref()
    }

    pub(crate) fn on(self, key: Option<Arc<str>>) -> Self {
        Self { key, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), DrillError> {
        if !(1..=100).contains(&self.percent) {
            Err(DrillError::Percent)
        } else if self.duration.is_zero() || self.duration > LONGEST {
            Err(DrillError::Duration)
        } else if self.wait.is_some_and(|wait| wait.as_millis() == 0) {
            Err(DrillError::Wait)
        } else {
            Ok(())
        }
    }
}

/// A phrase: "25% of calls wait 2s".
impl fmt::Display for Drill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A key may be a secret, so it is not named.
        let whose = if self.key.is_some() { "one key's " } else { "" };
        match self.wait {
            Some(wait) => write!(f, "{}% of {whose}calls wait {wait:?}", self.percent),
            None => write!(f, "{}% of {whose}calls fail", self.percent),
        }
    }
}

/// Why a [`Drill`] was not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DrillError {
    /// Its percentage is not from 1 to 100.
    Percent,
    /// Its duration is zero, or above an hour.
    Duration,
    /// Its wait is below a millisecond.
    Wait,
}

impl fmt::Display for DrillError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Percent => "a drill hits from 1 to 100 percent of the calls",
            Self::Duration => "a drill lasts longer than zero, and at most an hour",
            Self::Wait => "a drill's wait is at least a millisecond",
        })
    }
}

impl std::error::Error for DrillError {}
