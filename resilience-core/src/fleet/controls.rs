//! The controls that reach the whole fleet.
//!
//! Each is a field of its own, named by its version, so no write can replace a newer one. A replica keeps
//! the newest that it has seen for each breaker, and writes it back if the server lacks it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::error::FleetError;
use super::keys::KeyNames;
use super::record;
use super::server::{Batch, Fields, ReplySlot};
use super::shared_state::CONTROLS_STAMP;
use super::time::{ClockReading, Time};
use crate::policy::circuit_breaker;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::state::Mode;
use crate::registry::Registry;
use crate::util::sync::Mutex;

/// A field that is written and deleted, to see whether the server takes writes.
const TRIAL: &str = "trial";
/// They are read this often though the stamp is the same, as their key can be deleted or evicted alone.
const RECHECK: Duration = Duration::from_secs(10);

/// A control or a reset. The later one is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct FleetOrder {
    at: Time,
    replica: String,
    /// `None` for a reset.
    mode: Option<StoredMode>,
    who: Option<String>,
    why: Option<String>,
    until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredMode {
    Auto,
    ForcedOpen,
    Disabled,
    MetricsOnly,
}

impl FleetOrder {
    pub(super) fn of(control: Option<&Control>, at: Time, replica: &str) -> Self {
        Self {
            at,
            replica: replica.into(),
            mode: control.map(|control| match control.mode() {
                Mode::Auto => StoredMode::Auto,
                Mode::ForcedOpen => StoredMode::ForcedOpen,
                Mode::Disabled => StoredMode::Disabled,
                Mode::MetricsOnly => StoredMode::MetricsOnly,
            }),
            who: control.and_then(Control::who).map(Into::into),
            why: control.and_then(Control::why).map(Into::into),
            until: control.and_then(Control::duration).map(|duration| at + duration),
        }
    }

    /// `None` for a reset, and for a control that is over.
    fn control(&self, now: Time) -> Option<Control> {
        let mode = match self.mode.filter(|_| self.until.is_none_or(|until| now < until))? {
            StoredMode::Auto => Mode::Auto,
            StoredMode::ForcedOpen => Mode::ForcedOpen,
            StoredMode::Disabled => Mode::Disabled,
            StoredMode::MetricsOnly => Mode::MetricsOnly,
        };
        let [who, why] = [&self.who, &self.why].map(|text| text.as_deref().unwrap_or_default());
        let control = Control::new(mode).by(who).because(why);
        Some(
            self.until.into_iter().fold(control, |control, until| control.lasting(until - self.at)),
        )
    }

    fn field(&self, breaker: &str) -> String {
        format!("{}-{}:{breaker}", self.at.0, self.replica)
    }
}

struct Known {
    order: FleetOrder,
    /// Not while this replica has no such breaker.
    is_applied: bool,
}

pub(super) struct FleetControls {
    known: BTreeMap<String, Known>,
    joined: Instant,
    /// When the server was last known to have them all, and the shared state's stamp then.
    in_step: Option<(Instant, String)>,
}

impl FleetControls {
    pub(super) fn new(joined: Instant) -> Self {
        Self { known: BTreeMap::new(), joined, in_step: None }
    }

    pub(super) fn is_in_step(&self, stamp: &str) -> bool {
        self.in_step.as_ref().is_some_and(|(at, known)| known == stamp && at.elapsed() < RECHECK)
    }

    pub(super) fn set_in_step(&mut self, stamp: Option<String>) {
        self.in_step = stamp.map(|stamp| (Instant::now(), stamp));
    }

    /// Takes in what is newer on the server.
    pub(super) fn learn(&mut self, keys: &KeyNames, stored: &Fields) -> Result<(), FleetError> {
        let key = keys.controls();
        for (field, value) in stored.iter().filter(|(field, _)| *field != TRIAL) {
            let order: FleetOrder = record::read(&key, value)?;
            let breaker = field.split_once(':').map(|(_, breaker)| breaker);
            let breaker = breaker.filter(|breaker| order.field(breaker) == *field);
            let breaker =
                breaker.ok_or_else(|| FleetError::corrupt(&key, "a field that is no version"))?;
            if self.known.get(breaker).is_none_or(|known| known.order < order) {
                self.known.insert(breaker.into(), Known { order, is_applied: false });
            }
        }
        Ok(())
    }

    /// Adds a new order, which follows all that are known even if the server's clock has gone back.
    pub(super) fn give(&mut self, breaker: &str, mut order: FleetOrder) {
        if let Some(known) = self.known.get(breaker) {
            order.at = order.at.max(known.order.at + Duration::from_millis(1));
        }
        self.known.insert(breaker.into(), Known { order, is_applied: false });
        self.in_step = None;
    }

    /// Adds the commands that bring the server from `stored`, which has been learnt, to what is known.
    pub(super) fn write_back(&self, batch: &mut Batch, keys: &KeyNames, stored: &Fields) {
        let newest: BTreeMap<_, _> = self
            .known
            .iter()
            .map(|(breaker, known)| (known.order.field(breaker), &known.order))
            .collect();
        let lacking = newest.iter().filter(|(field, _)| !stored.contains_key(*field));
        let lacking: Vec<_> = lacking.map(|(field, order)| (field, record::write(order))).collect();
        if !lacking.is_empty() {
            batch.add("HSET", &keys.controls(), lacking);
            batch.add("HSET", &keys.shared_state(), (CONTROLS_STAMP, fastrand::u64(..)));
        }
        let outdated: Vec<_> = stored.keys().filter(|field| !newest.contains_key(*field)).collect();
        if !outdated.is_empty() {
            batch.add("HDEL", &keys.controls(), outdated);
        }
    }
}

/// Adds commands that change nothing, and fail unless a control could be stored. The slot has all that are.
pub(super) fn try_write(batch: &mut Batch, keys: &KeyNames) -> ReplySlot {
    batch.add("HSET", &keys.controls(), (TRIAL, 1));
    batch.add("HDEL", &keys.controls(), TRIAL);
    batch.add("HGET", &keys.shared_state(), CONTROLS_STAMP);
    batch.get("HGETALL", &keys.controls())
}

/// Gives each breaker the order that it has not had.
pub(super) fn apply(controls: &Mutex<FleetControls>, registry: &Registry, clock: ClockReading) {
    let mut due = Vec::new();
    let mut locked = controls.lock();
    let joined = clock.at(locked.joined);
    for (name, known) in locked.known.iter_mut().filter(|(_, known)| !known.is_applied) {
        if let Some(breaker) = registry.circuit_breaker(name) {
            known.is_applied = true;
            due.push((breaker, known.order.clone()));
        }
    }
    drop(locked);

    let now = clock.now();
    for (breaker, order) in due {
        let control = order.control(now);
        // What was over before this replica heard of it only lifts; it closes no open breaker.
        let is_news = control.is_some() || order.mode.is_none() && order.at >= joined;
        if is_news || breaker.core().has_control() {
            breaker.obey(&circuit_breaker::Order::of_fleet(control, now - order.at));
        }
        // Another thread may have applied a newer one meanwhile, which must have the last word.
        if let Some(known) = controls.lock().known.get_mut(breaker.name()) {
            known.is_applied &= known.order == order;
        }
    }
}
