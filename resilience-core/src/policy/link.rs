//! How a shared policy finds the fleet that its registry has joined.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::circuit_breaker::follower::Follower;
use super::rate_limit::share::Share;
use crate::util::sync::Mutex;

/// A name, or one of its keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Asker {
    pub(crate) name: &'static str,
    pub(crate) key: Option<Arc<str>>,
}

/// Makes the parts that a fleet keeps inside a shared policy. It makes none once the replica has left.
pub(crate) trait Fleet: Send + Sync {
    fn follower(&self, breaker: Asker) -> Option<Box<dyn Follower>>;

    /// `limit` is `None` for one that serves many keys, which the fleet cannot tell apart.
    fn share(&self, limit: Option<Asker>) -> Option<Box<dyn Share>>;
}

/// The latest fleet that a registry has joined. One that has joined none takes no lock to say so.
#[derive(Default)]
pub(crate) struct Link(OnceLock<Mutex<Arc<dyn Fleet>>>);

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").finish_non_exhaustive()
    }
}

impl Link {
    pub(crate) fn fleet(&self) -> Option<Arc<dyn Fleet>> {
        self.0.get().map(|fleet| Arc::clone(&fleet.lock()))
    }

    pub(crate) fn set(&self, fleet: Arc<dyn Fleet>) {
        let latest = self.0.get_or_init(|| Mutex::new(Arc::clone(&fleet)));
        *latest.lock() = fleet;
    }
}
