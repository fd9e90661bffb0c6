//! The data that all keys of one breaker share: the settings, the version that guards controls, and the
//! latency that people read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::CircuitBreakerSettings;
use super::controls::Target;
use super::drilling::Drilling;
use super::recent_latency::RecentLatency;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::state::Mode;
use crate::util::clock;
use crate::util::sync::Mutex;

/// Something that a person or the service's code did to a breaker. Each one makes a new version.
#[derive(Clone)]
#[allow(dead_code, reason = "only the admin router tells whose action came first")]
pub(crate) enum Action {
    Hold(Target, Mode, Signature),
    Reset(Target, Signature),
    StartDrill(Signature),
    StopDrill(Signature),
    ChangeModeSetting,
}

pub(super) struct Common {
    /// The latest, so that keys need no copy each. No call takes this lock.
    settings: std::sync::Mutex<Arc<CircuitBreakerSettings>>,
    /// It orders nothing but itself, so there is no race to model.
    version: AtomicU64,
    /// The action that made this version.
    latest_action: std::sync::Mutex<Option<Action>>,
    /// The latest control on the name whose end has been announced.
    ended: Mutex<Option<Arc<Control>>>,
    /// When the name was last reset, or held with no end, in this replica alone.
    local_order: Mutex<Option<Instant>>,
    pub(super) drilling: Drilling,
    /// Nothing depends on it, so it has no race to model either.
    latency: std::sync::Mutex<RecentLatency>,
}

impl Common {
    pub(super) fn new(settings: &CircuitBreakerSettings) -> Self {
        // From the time, so that a version of another process is not taken for one of ours.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let version = u64::try_from(now.as_micros()).unwrap_or(0);
        Self {
            settings: Arc::new(*settings).into(),
            version: AtomicU64::new(version),
            latest_action: std::sync::Mutex::default(),
            ended: Mutex::default(),
            local_order: Mutex::default(),
            drilling: Drilling::default(),
            latency: RecentLatency::new(clock::now()).into(),
        }
    }

    /// The copy of these settings that all keys share.
    pub(super) fn share(&self, settings: &CircuitBreakerSettings) -> Arc<CircuitBreakerSettings> {
        let mut shared = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        if **shared != *settings {
            *shared = Arc::new(*settings);
        }
        Arc::clone(&shared)
    }

    pub(super) fn latency(&self) -> MutexGuard<'_, RecentLatency> {
        self.latency.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Remembers an action and moves on to the next version, unless the current one is other than `expected`.
    pub(super) fn accept(&self, action: Action, expected: Option<u64>) -> bool {
        let mut latest = self.latest_action();
        let is_in_time = expected.is_none_or(|it| it == self.version());
        if is_in_time {
            self.version.fetch_add(1, Relaxed);
            *latest = Some(action);
        }
        is_in_time
    }

    pub(super) fn latest_action(&self) -> MutexGuard<'_, Option<Action>> {
        self.latest_action.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_local_order(&self) {
        *self.local_order.lock() = Some(clock::now());
    }

    pub(super) fn has_local_order_within(&self, age: Duration) -> bool {
        self.local_order.lock().is_some_and(|at| clock::now() - at < age)
    }

    /// Each key finds out by itself that the control on its name has ended. One of them says so.
    pub(super) fn is_first_to_see_end(&self, control: &Arc<Control>) -> bool {
        let earlier = self.ended.lock().replace(Arc::clone(control));
        earlier.is_none_or(|earlier| !Arc::ptr_eq(&earlier, control))
    }
}
