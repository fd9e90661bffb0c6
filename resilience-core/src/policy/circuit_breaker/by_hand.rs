//! Applies an operator's control to a breaker, or to one of its keys.
//!
//! An order may name the version that the operator saw. It is refused if someone has acted since.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::breaker::Breaker;
use super::common::Action;
use super::controls::{HeldControl, Target};
use super::machine::Machine;
use super::signature::Signature;
use crate::policy::Deferred;
use crate::policy::circuit_breaker::control::Control;
use crate::util::clock;

/// A control or a reset, on its way to a name and each of its keys, or to one key.
pub(crate) struct Order {
    /// `None` for a reset.
    pub(super) control: Option<Arc<Control>>,
    /// Who gave a reset, and why. A control has its own.
    pub(super) reset_by: Option<Arc<Signature>>,
    /// The same for all keys, whose clocks differ.
    pub(super) ends: Option<Instant>,
    /// The version that it was meant for.
    pub(super) expected: Option<u64>,
    /// For the fleet's, how long ago it was given. A later local one outranks it.
    pub(super) age: Option<Duration>,
}

impl Order {
    pub(crate) fn new(control: Option<Control>, expected: Option<u64>) -> Self {
        let ends = control.as_ref().and_then(Control::duration).map(|lasts| clock::now() + lasts);
        let control =
            control.map(|control| Arc::new(control.dated(SystemTime::now()).reaching_fleet(false)));
        Self { control, reset_by: None, ends, expected, age: None }
    }

    /// Says who gave it and why, if it is a reset.
    #[allow(dead_code, reason = "only the admin router and the fleet know who asks")]
    pub(crate) fn signed(self, signature: Signature) -> Self {
        Self { reset_by: self.is_reset().then(|| Arc::new(signature)), ..self }
    }

    fn action(&self, target: Target) -> Action {
        match &self.control {
            Some(control) => Action::Hold(target, control.mode(), control.signature.clone()),
            None => Action::Reset(target, self.reset_by.as_deref().cloned().unwrap_or_default()),
        }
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

    fn carry_out(&self, order: &Order, target: Target, machine: &mut Machine) -> bool {
        let now = self.clock.now();
        machine.advance(now);
        let decides = target == Target::Key || self.key.is_none();
        let is_outranked = || order.age.is_some_and(|age| self.common.has_local_order_within(age));
        if decides && (is_outranked() || !self.common.accept(order.action(target), order.expected))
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
            order.control.clone().map(|control| HeldControl { control, target, given, ends });
        if order.age.is_none() {
            machine.obey(target, held, order.reset_by.clone(), now);
            return true;
        }
        machine.obey_fleet(held, order.reset_by.clone(), given, now);
        true
    }
}
