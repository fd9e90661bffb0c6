//! Events as `tracing` lines, throttled so that an outage does not flood the log.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use tracing::Level;

use crate::clock::{Clock, Nanos, SECOND};
use crate::control::Control;
use crate::error::UnavailableKind;
use crate::event::{EventKind, Withheld};
use crate::kind::{FallbackForm, PolicyKind};
use crate::state::{Reason, State, Trouble};
use crate::sync::AtomicU64;

/// A [`Topic`] earns one line above the debug level in this time.
const QUIET_PERIOD: Nanos = 10 * SECOND;

/// Makes a failure's text, only if its line is written.
pub(crate) type ErrorText<'a> = &'a dyn Fn() -> String;

/// Writes the lines of one name.
pub(super) struct Logger {
    pub(super) policy: PolicyKind,
    pub(super) name: &'static str,
    clock: Clock,
    throttles: [Throttle; Topic::COUNT],
}

impl Logger {
    pub(super) fn new(policy: PolicyKind, name: &'static str) -> Self {
        Self { policy, name, clock: Clock::start(), throttles: Default::default() }
    }

    /// Whether such a refusal can make a line. That of an open breaker is only for debugging, as the
    /// state change has said it already.
    #[inline]
    pub(super) fn tells_of(refusal: UnavailableKind) -> bool {
        refusal != UnavailableKind::CircuitOpen
            || tracing::enabled!(target: "resilience", Level::DEBUG)
    }

    pub(super) fn log(&self, key: Option<&str>, kind: &EventKind, error: Option<ErrorText<'_>>) {
        let trouble = match kind {
            EventKind::StateChanged { reason, .. } => reason.trouble(),
            _ => None,
        };
        let control = match kind {
            EventKind::StateChanged { control, .. } | EventKind::ControlChanged { control, .. } => {
                control.as_deref()
            }
            _ => None,
        };
        macro_rules! log {
            ($level:expr, $suppressed:expr) => {
                tracing::event!(
                    target: "resilience",
                    $level,
                    policy = self.policy.as_str(),
                    name = self.name,
                    key,
                    cause = trouble.map(Trouble::as_str),
                    who = control.and_then(Control::who),
                    why = control.and_then(Control::why),
                    duration = control.and_then(Control::duration).map(tracing::field::debug),
                    error = error.map(|text| text()),
                    suppressed = Some::<u64>($suppressed).filter(|&count| count > 0),
                    "{kind}"
                )
            };
        }
        // A subscriber that ships its lines through an open breaker would hear of each refusal,
        // ship that too, and overflow the stack.
        let logging = Logging::enter();
        if logging.is_nested && !kind.is_change() {
            return;
        }
        let is_alarming = match kind {
            // Hedges are everyday life.
            EventKind::Refused(UnavailableKind::CircuitOpen) | EventKind::Hedging { .. } => {
                return log!(Level::DEBUG, 0);
            }
            EventKind::StateChanged { to, .. } => trouble.is_some() || *to == State::ForcedOpen,
            EventKind::ControlChanged { .. }
            | EventKind::SettingChanged { .. }
            | EventKind::Retrying { .. } => false,
            EventKind::Refused(_)
            | EventKind::BudgetExhausted
            | EventKind::FallbackServed(_)
            | EventKind::FallbackFailed
            | EventKind::Withheld(_) => true,
        };
        let turn = Topic::of(kind).map_or(Some(0), |topic| {
            self.throttles[topic as usize].take_turn(self.clock.now(), topic.burst())
        });
        match turn {
            None => log!(Level::DEBUG, 0),
            Some(suppressed) if is_alarming => log!(Level::WARN, suppressed),
            Some(suppressed) => log!(Level::INFO, suppressed),
        }
    }
}

/// Events that traffic can repeat without end. Each topic is throttled alone, so that a frequent
/// one cannot hide a rare one.
#[derive(Clone, Copy)]
enum Topic {
    Opened,
    HalfOpened,
    Reopened,
    Closed,
    /// A dependency that stalls now and then repeats these two, and must not hide an opening.
    Suspected,
    Cleared,
    OpenedBySilence,
    Refused,
    Retrying,
    BudgetExhausted,
    FallbackFailed,
    WithheldAfterTimeout,
    WithheldInDoubt,
    WithheldAfterCritical,
    ServedStale,
    /// A function has at most one form besides `stale`.
    ServedOther,
}

impl Topic {
    const COUNT: usize = Self::ServedOther as usize + 1;

    /// `None` for what an operator did, which is always logged.
    fn of(kind: &EventKind) -> Option<Self> {
        Some(match kind {
            EventKind::SettingChanged { .. }
            | EventKind::ControlChanged { .. }
            | EventKind::StateChanged {
                reason: Reason::ByHand | Reason::ControlEnded | Reason::Configured,
                ..
            } => {
                return None;
            }
            EventKind::StateChanged { reason: Reason::Silence { .. }, to: State::Open, .. } => {
                Self::OpenedBySilence
            }
            EventKind::StateChanged { reason: Reason::Silence { .. }, .. } => Self::Suspected,
            EventKind::StateChanged { reason: Reason::Answered | Reason::Lapsed, .. } => {
                Self::Cleared
            }
            EventKind::StateChanged { from: State::HalfOpen, to: State::Open, .. } => {
                Self::Reopened
            }
            EventKind::StateChanged { to: State::Open, .. } => Self::Opened,
            EventKind::StateChanged { to: State::HalfOpen, .. } => Self::HalfOpened,
            EventKind::StateChanged { .. } => Self::Closed,
            EventKind::Refused(_) => Self::Refused,
            EventKind::Retrying { .. } | EventKind::Hedging { .. } => Self::Retrying,
            EventKind::BudgetExhausted => Self::BudgetExhausted,
            EventKind::FallbackFailed => Self::FallbackFailed,
            EventKind::Withheld(Withheld::RetryAfterTimeout) => Self::WithheldAfterTimeout,
            EventKind::Withheld(Withheld::RetryInDoubt) => Self::WithheldInDoubt,
            EventKind::Withheld(_) => Self::WithheldAfterCritical,
            EventKind::FallbackServed(FallbackForm::Stale) => Self::ServedStale,
            EventKind::FallbackServed(_) => Self::ServedOther,
        })
    }

    /// How many lines it may save up. Keys that open together each deserve one.
    fn burst(self) -> u64 {
        match self {
            Self::Opened
            | Self::HalfOpened
            | Self::Reopened
            | Self::Closed
            | Self::Suspected
            | Self::Cleared
            | Self::OpenedBySilence => 10,
            _ => 1,
        }
    }
}

/// A token bucket of log lines.
#[derive(Default)]
struct Throttle {
    full_at: AtomicU64,
    suppressed: AtomicU64,
}

impl Throttle {
    /// If a line may be written, the number that were denied since the last.
    fn take_turn(&self, now: Nanos, burst: u64) -> Option<u64> {
        let spend = |full_at: Nanos| {
            let has_token = full_at.saturating_sub(now) <= (burst - 1) * QUIET_PERIOD;
            has_token.then(|| full_at.max(now).saturating_add(QUIET_PERIOD))
        };
        if self.full_at.fetch_update(Relaxed, Relaxed, spend).is_ok() {
            Some(self.suppressed.swap(0, Relaxed))
        } else {
            self.suppressed.fetch_add(1, Relaxed);
            None
        }
    }
}

thread_local! {
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as inside the `tracing` subscriber, until that returns or panics.
struct Logging {
    is_nested: bool,
}

impl Logging {
    fn enter() -> Self {
        Self { is_nested: IS_LOGGING.replace(true) }
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        IS_LOGGING.set(self.is_nested);
    }
}
