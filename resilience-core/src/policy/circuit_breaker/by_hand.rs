//! How a control or a drill reaches a breaker.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::breaker::Breaker;
use super::controls::{Held, Target};
use super::machine::Machine;
use crate::policy::Deferred;
use crate::policy::circuit_breaker::control::Control;
use crate::util::clock::{self, nanos};

/// A control or a reset, on its way to a name and each of its keys, or to one key.
pub(crate) struct Order {
    /// `None` for a reset.
    control: Option<Arc<Control>>,
    /// The same for all keys, whose clocks differ.
    ends: Option<Instant>,
    /// The version that it was meant for.
    expected: Option<u64>,
    /// For the fleet's, how long ago it was given. A later local one outranks it.
    age: Option<Duration>,
}

impl Order {
    pub(crate) fn new(control: Option<Control>, expected: Option<u64>) -> Self {
        let ends = control.as_ref().and_then(Control::duration).map(|lasts| clock::now() + lasts);
        let control =
            control.map(|control| Arc::new(control.dated(SystemTime::now()).reaching_fleet(false)));
        Self { control, ends, expected, age: None }
    }

    #[cfg(feature = "fleet")]
    pub(crate) fn of_fleet(control: Option<Control>, age: Duration) -> Self {
        let left =
            control.as_ref().and_then(Control::duration).map(|lasts| lasts.saturating_sub(age));
        let set_at = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
        let control = control.map(|control| Arc::new(control.dated(set_at).reaching_fleet(true)));
        Self { control, ends: left.map(|left| clock::now() + left), expected: None, age: Some(age) }
    }

    pub(crate) fn is_reset(&self) -> bool {
        self.control.is_none()
    }
}

impl Breaker {
    /// Takes an order for the whole name, and tells whether it was in time. The name's own breaker
    /// decides that, and its keys are asked only if it was.
    pub(crate) fn obey(&self, order: &Order, deferred: &mut Deferred) -> bool {
        self.change_all_keys(deferred, |machine| self.carry_out(order, Target::Name, machine))
    }

    /// The same for this key alone.
    pub(crate) fn obey_alone(&self, order: &Order) -> bool {
        self.update(|machine| self.carry_out(order, Target::Key, machine))
    }

    /// Whether a control is on its name.
    #[cfg(feature = "fleet")]
    pub(crate) fn has_control(&self) -> bool {
        self.update(|machine| machine.controls.on(Target::Name).is_some())
    }

    /// Moves on from this version, unless another order has done so first.
    #[cfg(feature = "fleet")]
    pub(crate) fn claim_version(&self, version: u64) -> bool {
        self.common.next_version(Some(version))
    }

    fn carry_out(&self, order: &Order, target: Target, machine: &mut Machine) -> bool {
        let now = self.clock.now();
        machine.advance(now);
        let decides = target == Target::Key || self.key.is_none();
        // What has only just come to light has yet to move the version on.
        let has_news = machine.changes.iter().any(|change| self.is_new_version(change));
        let is_outranked = || order.age.is_some_and(|age| self.common.has_local_order_within(age));
        if decides
            && (has_news && order.expected.is_some()
                || is_outranked()
                || !self.common.next_version(order.expected))
        {
            return false;
        }
        if self.key.is_none() && order.age.is_none() && order.ends.is_none() {
            self.common.note_local_order();
        }
        let (age, ends) =
            (order.age.unwrap_or_default(), order.ends.map(|it| self.clock.moment(it)));
        let given = clock::now().checked_sub(age);
        let held =
            order.control.clone().map(|control| Held { control, given, ends, beneath: None });
        if order.age.is_none() {
            machine.obey(target, held.map(|held| machine.controls.over_fleets(target, held)), now);
            return true;
        }
        machine.obey_fleet(held, given, now);
        if order.is_reset() {
            machine.note_fleets_reset(now.saturating_sub(nanos(age)));
        }
        true
    }
}

#[cfg(feature = "chaos")]
impl Breaker {
    /// Starts a drill on the whole name in place of any other, or with `None` only ends that.
    pub(crate) fn set_drill(&self, drill: Option<crate::policy::circuit_breaker::drill::Drill>) {
        self.common.drilling.replace(drill, &self.reporter);
    }

    /// What a drill does to a call that has been admitted, if anything.
    #[inline]
    pub(crate) fn drill_hit(&self, can_wait: bool) -> Option<super::Hit> {
        let drilling = &self.common.drilling;
        drilling.is_on().then(|| drilling.draw(can_wait, &self.reporter))?
    }

    pub(crate) fn drill_error(&self) -> crate::outcome::error::Unavailable {
        self.reporter.origins.error(crate::outcome::error::UnavailableKind::Drill, None)
    }
}
