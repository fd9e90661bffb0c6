//! Who holds a breaker in a state.

use crate::state::{Mode, State};

/// The controls by hand. That on one key outranks that on its name, which outranks the setting.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Controls {
    pub(super) on_name: Option<Mode>,
    pub(super) on_key: Option<Mode>,
}

impl Controls {
    pub(super) fn mode(self, configured: Mode) -> Mode {
        self.on_key.or(self.on_name).unwrap_or(configured)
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
