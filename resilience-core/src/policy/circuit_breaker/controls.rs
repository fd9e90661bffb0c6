//! Keeps the controls that are set on a breaker's name and on its key, and tells which mode is in force
//! and when that ends. It is handed the time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::policy::circuit_breaker::control::{Control, Holder};
use crate::policy::circuit_breaker::state::{Mode, State};
use crate::util::clock::Nanos;

/// What a control is set on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// A name, with all its keys.
    Name,
    /// One key.
    Key,
}

/// A control that has been set.
#[derive(Clone, Debug)]
pub(super) struct HeldControl {
    pub(super) control: Arc<Control>,
    /// `None` if it was before this machine's clock began.
    pub(super) given: Option<Instant>,
    pub(super) ends: Option<Nanos>,
    /// The fleet's earlier control, which applies again when this local one ends.
    pub(super) beneath: Option<Box<Self>>,
}

impl HeldControl {
    /// The same on a clock that starts at the moment `start` of its own.
    fn shifted(&self, start: Nanos) -> Self {
        Self {
            control: Arc::clone(&self.control),
            given: self.given,
            ends: self.ends.map(|end| end.saturating_sub(start)),
            beneath: self.beneath.as_ref().map(|held| Box::new(held.shifted(start))),
        }
    }

    pub(super) fn is_local_and_after(&self, moment: Option<Instant>) -> bool {
        !self.control.is_fleet_wide() && self.given > moment
    }
}

/// The controls on one breaker. That on its key outranks that on its name, which outranks the setting.
/// Most breakers have none, and take no room.
#[derive(Debug, Default)]
pub(super) struct Controls(Option<Box<Places>>);

#[derive(Debug, Default)]
struct Places {
    on_name: Option<HeldControl>,
    on_key: Option<HeldControl>,
}

impl Controls {
    pub(super) fn on(&self, target: Target) -> Option<&HeldControl> {
        let places = self.0.as_ref()?;
        match target {
            Target::Name => places.on_name.as_ref(),
            Target::Key => places.on_key.as_ref(),
        }
    }

    /// Sets or lifts one control, and gives that which it replaces.
    pub(super) fn replace(
        &mut self,
        target: Target,
        held: Option<HeldControl>,
    ) -> Option<HeldControl> {
        let places = self.0.get_or_insert_default();
        let place = match target {
            Target::Name => &mut places.on_name,
            Target::Key => &mut places.on_key,
        };
        let replaced = std::mem::replace(place, held);
        self.0.take_if(|places| places.on_name.is_none() && places.on_key.is_none());
        replaced
    }

    /// A new local control, with the fleet's beneath it.
    pub(super) fn over_fleets(&self, target: Target, held: HeldControl) -> HeldControl {
        let beneath = self.on(target).and_then(|old| {
            if old.control.is_fleet_wide() {
                Some(Box::new(old.clone()))
            } else {
                old.beneath.clone()
            }
        });
        HeldControl { beneath, ..held }
    }

    /// Lifts a control that has run out, and gives it. What was beneath it takes its place.
    pub(super) fn end(&mut self, target: Target) -> Option<Arc<Control>> {
        let HeldControl { control, ends, beneath, .. } = self.replace(target, None)?;
        let lasting = beneath.filter(|held| held.ends.is_none() || held.ends > ends);
        self.replace(target, lasting.map(|held| *held));
        Some(control)
    }

    pub(super) fn in_force(&self) -> Option<&HeldControl> {
        self.on(Target::Key).or_else(|| self.on(Target::Name))
    }

    pub(super) fn mode(&self, configured: Mode) -> Mode {
        self.in_force().map_or(configured, |held| held.control.mode())
    }

    /// Whether any of them ends by itself.
    #[inline]
    pub(super) fn will_end(&self) -> bool {
        self.0.is_some() && self.next_end().is_some()
    }

    /// The control that ends first, and when.
    #[cold]
    pub(super) fn next_end(&self) -> Option<(Target, Nanos)> {
        let end_of = |target| Some((target, self.on(target)?.ends?));
        [Target::Name, Target::Key].into_iter().filter_map(end_of).min_by_key(|&(_, end)| end)
    }

    /// Those of a new key, whose clock starts at the moment `start` of this one's.
    pub(super) fn for_key(&self, start: Nanos) -> Self {
        let on_name = self.on(Target::Name).map(|held| held.shifted(start));
        Self(on_name.map(|held| Box::new(Places { on_name: Some(held), on_key: None })))
    }

    pub(super) fn holder(&self, configured: Mode, now: Nanos) -> Option<Holder> {
        let configured = Some(configured).filter(|&mode| mode != Mode::Auto);
        let Some(HeldControl { control, ends, .. }) = self.in_force() else {
            return configured.map(Holder::Setting);
        };
        Some(Holder::Control {
            control: Control::clone(control),
            left: ends.map(|end| Duration::from_nanos(end.saturating_sub(now))),
            outranked: configured.filter(|&mode| mode != control.mode()),
        })
    }
}

/// The state in which a mode starts.
pub(super) fn held_state(mode: Mode) -> State {
    match mode {
        Mode::Auto => State::Closed,
        Mode::ForcedOpen => State::ForcedOpen,
        Mode::Disabled => State::Disabled,
        Mode::MetricsOnly => State::MetricsOnly,
    }
}
