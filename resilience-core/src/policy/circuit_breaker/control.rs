//! The public description of a control: an order to hold a circuit breaker in a mode, and who gave it.

use std::time::{Duration, SystemTime};

use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::state::Mode;

/// Longer controls are this long, which can be added to any time.
const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);

/// An order to hold a circuit breaker in a mode, with who gave it, why, and for how long.
///
/// It outranks the `mode` setting, so one for [`Mode::Auto`] lets a breaker work that its settings hold.
///
/// ```
/// use std::time::Duration;
///
/// use resilience_core::{CircuitBreaker, Control, Mode, State};
///
/// let search = CircuitBreaker::builder("search").register()?;
/// let control = Control::new(Mode::Disabled).by("ana").because("reindexing");
/// search.hold(control.lasting(Duration::from_secs(3600)));
/// assert_eq!(search.state(), State::Disabled);
/// # Ok::<(), resilience_core::DeclarationError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "give it to `CircuitBreaker::hold`"]
pub struct Control {
    mode: Mode,
    pub(crate) signature: Signature,
    set_at: SystemTime,
    duration: Option<Duration>,
    is_fleet_wide: bool,
}

impl Control {
    /// A control that holds until a reset.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            signature: Signature::default(),
            set_at: SystemTime::now(),
            duration: None,
            is_fleet_wide: false,
        }
    }

    /// Says who holds the breaker. The first 100 characters are kept, on one line.
    pub fn by(self, who: impl AsRef<str>) -> Self {
        Self { signature: self.signature.by(who.as_ref()), ..self }
    }

    /// Says why. The first 300 characters are kept, on one line.
    pub fn because(self, why: impl AsRef<str>) -> Self {
        Self { signature: self.signature.because(why.as_ref()), ..self }
    }

    /// Makes it end by itself, this long after it is set. The control that it replaced then applies
    /// again, unless that has run out too.
    pub fn lasting(self, duration: Duration) -> Self {
        Self { duration: Some(duration.min(LONGEST)), ..self }
    }

    /// The mode that it holds.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Who holds the breaker, if that was said.
    pub fn who(&self) -> Option<&str> {
        self.signature.who()
    }

    /// Why, if that was said.
    pub fn why(&self) -> Option<&str> {
        self.signature.why()
    }

    /// When a breaker took it, or else when it was made.
    pub fn set_at(&self) -> SystemTime {
        self.set_at
    }

    /// How long it lasts. `None` if it holds until a reset.
    pub fn duration(&self) -> Option<Duration> {
        self.duration
    }

    /// When it ends, for people to read. The breaker goes by tokio's clock, which nobody can set back.
    pub fn ends_at(&self) -> Option<SystemTime> {
        self.set_at.checked_add(self.duration?)
    }

    /// Whether it was given to the whole fleet, and not to this replica alone.
    pub fn is_fleet_wide(&self) -> bool {
        self.is_fleet_wide
    }

    pub(crate) fn reaching_fleet(self, is_fleet_wide: bool) -> Self {
        Self { is_fleet_wide, ..self }
    }

    pub(crate) fn dated(self, set_at: SystemTime) -> Self {
        Self { set_at, ..self }
    }

    /// Whether setting it in place of `earlier` changes nothing that anyone could be told of.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        self.duration.is_none() && *earlier == self.clone().dated(earlier.set_at)
    }
}

/// What holds a circuit breaker in its mode.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holder {
    /// A control.
    #[non_exhaustive]
    Control {
        /// The control in force.
        control: Control,
        /// The time until it ends, if it does.
        left: Option<Duration>,
        /// The `mode` setting that it keeps from applying, if that is neither `auto` nor its own.
        outranked: Option<Mode>,
    },
    /// The `mode` setting, with this value.
    Setting(Mode),
}
