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
    pub(super) target: Target,
    /// `None` if it was before this machine's clock began.
    pub(super) given: Option<Instant>,
    pub(super) ends: Option<Nanos>,
}

impl HeldControl {
    fn outlasts(&self, other: &Self) -> bool {
        other.ends.is_some_and(|other| self.ends.is_none_or(|own| own > other))
    }
}

/// The controls on one breaker, oldest first. The last is in force, and outranks the setting. Those
/// beneath it apply again when it ends. Most breakers have none, and take no room.
#[derive(Debug, Default)]
#[allow(clippy::box_collection, reason = "it is one word in each key")]
pub(super) struct Controls(Option<Box<Vec<HeldControl>>>);

impl Controls {
    fn all(&self) -> &[HeldControl] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn edit<R>(&mut self, edit: impl FnOnce(&mut Vec<HeldControl>) -> R) -> R {
        let result = edit(self.0.get_or_insert_default());
        self.0.take_if(|all| all.is_empty());
        result
    }

    pub(super) fn in_force(&self) -> Option<&HeldControl> {
        self.all().last()
    }

    /// The control that holds the name, or the key's own if that is in force.
    pub(super) fn on(&self, target: Target) -> Option<&HeldControl> {
        match target {
            Target::Name => self.all().iter().rfind(|held| held.target == target),
            Target::Key => self.in_force().filter(|held| held.target == target),
        }
    }

    /// The key's own control that ends last, whether or not it is in force now.
    pub(super) fn last_on_key(&self) -> Option<&HeldControl> {
        self.all().iter().find(|held| held.target == Target::Key)
    }

    /// The controls that apply again after the one in force, in that order.
    pub(super) fn beneath(&self) -> impl Iterator<Item = &HeldControl> {
        let next = |ending: &&HeldControl| self.all().iter().rfind(|held| held.outlasts(ending));
        std::iter::successors(self.in_force(), next).skip(1)
    }

    /// Puts a control on top, or with `None` resets. An earlier control stays only if it outlasts the
    /// new one. What is done to a key leaves the name's controls alone.
    pub(super) fn set(&mut self, target: Target, new: Option<HeldControl>) {
        self.edit(|all| {
            all.retain(|old| {
                (target, old.target) == (Target::Key, Target::Name)
                    || new.as_ref().is_some_and(|new| old.outlasts(new))
            });
            all.extend(new);
        });
    }

    /// Takes out the local controls that were given after this moment.
    pub(super) fn take_local_after(&mut self, moment: Option<Instant>) -> Vec<HeldControl> {
        let is_later = |it: &mut HeldControl| !it.control.is_fleet_wide() && it.given > moment;
        self.edit(|all| all.extract_if(.., is_later).collect())
    }

    /// Lifts the latest control on this target, which is the first of them to run out, and gives it.
    pub(super) fn end(&mut self, target: Target) -> Option<Arc<Control>> {
        let at = self.all().iter().rposition(|held| held.target == target)?;
        Some(self.edit(|all| all.remove(at).control))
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
        let ends = self.all().iter().filter_map(|held| Some((held.target, held.ends?)));
        ends.min_by_key(|&(_, end)| end)
    }

    /// Those of a new key, whose clock starts at the moment `start` of this one's.
    pub(super) fn for_key(&self, start: Nanos) -> Self {
        let shift = |held: &HeldControl| HeldControl {
            ends: held.ends.map(|end| end.saturating_sub(start)),
            ..held.clone()
        };
        Self(self.0.as_ref().map(|all| Box::new(all.iter().map(shift).collect())))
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
