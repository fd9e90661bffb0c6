//! What the machine does as controls come and go, and as its settings change.

use std::sync::Arc;

use tokio::time::Instant;

use super::states::{Change, Machine};
use crate::observe::event::EventKind;
use crate::policy::circuit_breaker::automatic::outage::Outage;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::controls::{HeldControl, Target, held_state};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::state::{Mode, Reason, State};
use crate::policy::circuit_breaker::window::SlidingWindow;
use crate::util::clock::Nanos;

impl Machine {
    /// Sets a control, or with `None` resets. One on the name replaces that on a key.
    pub(crate) fn obey(
        &mut self,
        target: Target,
        held: Option<HeldControl>,
        reset_by: Option<Arc<Signature>>,
        now: Nanos,
    ) {
        let (from, mode) = (self.state, self.mode());
        let control = held.as_ref().map(|held| Arc::clone(&held.control));
        let earlier = self.controls.on(Target::Key).or(self.controls.on(target));
        let is_news = match (&control, earlier) {
            (Some(control), Some(earlier)) => !control.repeats(&earlier.control),
            (control, earlier) => control.is_some() || earlier.is_some() || reset_by.is_some(),
        };
        self.controls.set(target, held);
        if control.is_none() || self.mode() != mode {
            self.hold(Reason::ByHand, now);
        }
        if is_news || from != self.state {
            let change = control_event(from, self.state, Reason::ByHand, control, reset_by);
            self.changes.push(Change::Own(change));
        }
    }

    /// The same for the fleet's order, which goes beneath the local controls that were given later.
    pub(crate) fn obey_fleet(
        &mut self,
        held: Option<HeldControl>,
        reset_by: Option<Arc<Signature>>,
        given: Option<Instant>,
        now: Nanos,
    ) {
        let later = self.controls.take_local_after(given);
        if later.is_empty() {
            return self.obey(Target::Name, held, reset_by, now);
        }
        self.controls.set(Target::Name, held);
        for local in later {
            self.controls.set(local.target, Some(local));
        }
    }

    /// Lifts the controls that have run out, in the order in which they did.
    #[cold]
    pub(super) fn end_controls(&mut self, now: Nanos) {
        while let Some((target, end)) = self.controls.next_end().filter(|&(_, end)| end <= now)
            && let (from, mode, had_tripped) = (self.state, self.mode(), self.has_tripped())
            && let Some(control) = self.controls.end(target)
        {
            if self.mode() != mode {
                self.hold(Reason::ControlEnded, end);
            }
            let event = |from, to| {
                control_event(from, to, Reason::ControlEnded, Some(Arc::clone(&control)), None)
            };
            let is_for_all_keys = self.is_keyed && target == Target::Name;
            if is_for_all_keys {
                let next =
                    self.controls.on(target).map_or(self.settings.mode, |it| it.control.mode());
                let kind = event(held_state(control.mode()), held_state(next));
                self.changes.push(Change::OfName(Arc::clone(&control), kind));
            }
            let differs_from_name = had_tripped || self.controls.on(Target::Key).is_some();
            if !is_for_all_keys || differs_from_name && from != self.state {
                self.changes.push(Change::Own(event(from, self.state)));
            }
        }
    }

    pub(crate) fn reconfigure(&mut self, settings: &Arc<CircuitBreakerSettings>, now: Nanos) {
        self.advance(now);
        let (from, mode) = (self.state, self.mode());
        if settings.window != self.settings.window {
            self.window = SlidingWindow::new(settings, self.is_keyed);
        }
        self.window.set_reach(settings);
        self.settings = Arc::clone(settings);
        if self.mode() == mode {
            // With fewer `probes`, the results that are in may be all that will come.
            self.evaluate_probing(now);
        } else {
            self.hold(Reason::Configured, now);
            self.announce(from, Reason::Configured);
        }
    }

    pub(super) fn mode(&self) -> Mode {
        self.controls.mode(self.settings.mode)
    }

    /// Enters the state of its mode, with no outage to go on with.
    fn hold(&mut self, reason: Reason, now: Nanos) {
        self.enter_quietly(held_state(self.mode()), reason, now);
        self.outage = Outage::default();
    }
}

fn control_event(
    from: State,
    to: State,
    reason: Reason,
    control: Option<Arc<Control>>,
    reset_by: Option<Arc<Signature>>,
) -> EventKind {
    if from == to {
        EventKind::ControlChanged { state: to, reason, control, reset_by }
    } else {
        EventKind::StateChanged { from, to, reason, trouble: None, control, reset_by }
    }
}
