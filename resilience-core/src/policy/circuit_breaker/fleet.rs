//! The methods that the fleet calls on a shared breaker: to read it, to direct it, and to pass on a
//! control that was set in another replica.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::breaker::Breaker;
use super::by_hand::Order;
use super::control::Control;
use super::controls::Target;
use super::follower::Follower;
use super::machine::fleet::{Directive, Observation};
use crate::util::clock;

impl Order {
    /// A control, or with `None` a reset, that was given to the whole fleet `age` ago.
    pub(crate) fn of_fleet(control: Option<Control>, age: Duration) -> Self {
        let left =
            control.as_ref().and_then(Control::duration).map(|lasts| lasts.saturating_sub(age));
        let set_at = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
        let control = control.map(|control| Arc::new(control.dated(set_at).reaching_fleet(true)));
        let ends = left.map(|left| clock::now() + left);
        Self { control, reset_by: None, ends, expected: None, age: Some(age) }
    }
}

impl Breaker {
    /// See [`Machine::consult`](super::machine::Machine::consult).
    pub(crate) fn consult<R>(
        &self,
        act: impl FnOnce(&mut Option<Box<dyn Follower>>, &Observation) -> (R, Option<Directive>),
    ) -> Option<R> {
        self.update(|machine| machine.consult(self.clock.now(), act))
    }

    /// Whether a control is on its name.
    pub(crate) fn has_control(&self) -> bool {
        self.update(|machine| machine.controls.on(Target::Name).is_some())
    }
}
