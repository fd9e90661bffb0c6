//! The state that all admin routes share.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::audit::DenialLog;
use super::history::History;
use super::journal::Journal;
use super::receipts::Receipts;
use super::token::Token;
use crate::registry::Registry;
use crate::util::sync::Mutex;

pub(super) struct AdminState {
    pub(super) registry: Registry,
    pub(super) token: Option<Token>,
    pub(super) denials: DenialLog,
    pub(super) history: Arc<Mutex<History>>,
    pub(super) journal: Arc<Journal>,
    pub(super) receipts: Receipts,
    #[cfg(feature = "fleet")]
    pub(super) roster: super::roster::Roster,
    /// Turns true at shutdown. `None` if the service gave no signal.
    pub(super) shutdown: Option<watch::Receiver<bool>>,
    /// Aborted when the last clone of the router is dropped.
    pub(super) _tasks: JoinSet<()>,
}
