//! What the registry needs from a policy. Naming, keys, reconfiguring and snapshots are written
//! once against these traits.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;
use std::task::Waker;

use tokio::time::Instant;

use crate::observe::reporter::Reporter;
use crate::settings::Settings;
use crate::util::clock::Nanos;

/// One of the policies, named by its settings type. It cannot be implemented outside this crate.
pub trait Policy: Settings {
    /// The policy's state and counters in a snapshot.
    type Stats: Clone + Debug + Send + Sync;

    #[doc(hidden)]
    type Core: Core<Self>;
}

/// A policy that can keep one state for each key: the breaker, the bulkhead and the rate limit.
pub trait KeyedPolicy: Policy {
    /// What a handle tells about one key: a breaker's [`State`](crate::State), a bulkhead's calls
    /// in flight, or the calls that a rate limit would admit now.
    type KeyState;

    #[doc(hidden)]
    fn key_state(core: &Self::Core) -> Self::KeyState;
}

/// The running state of one name, or of one of its keys.
pub trait Core<P: Policy>: Send + Sync + Sized + 'static {
    /// Whether a new key overflows when none can be evicted. If not, it is kept beyond `max_keys`.
    const CAN_OVERFLOW: bool = true;

    /// Whether idle keys are [packed](Self::pack) when there are many.
    const CAN_PACK: bool = false;

    /// The state of a name. For a keyed name it serves the calls that have no key.
    fn new(settings: &P, reporter: Arc<Reporter>, keyed: bool) -> Self;

    /// Takes new settings and keeps the state.
    fn reconfigure(&self, settings: &P, deferred: &mut Deferred);

    /// Takes the `rate` or `max` that a call has computed for this key.
    fn set_computed_limit(&self, _limit: u32) {}

    /// Learns that the name is marked `critical`, which is never undone.
    fn mark_critical(&self) {}

    /// The name's counters, with the state of all its keys summed up.
    fn stats(&self, keys: &[&Self]) -> P::Stats;

    /// A fresh state for a key, under this one's settings.
    fn for_key(&self, _key: &Arc<str>) -> Self {
        unreachable!("only a `KeyedPolicy` is given keys")
    }

    /// Gives a fresh key counters of its own.
    fn label(&mut self) {}

    /// What evicting this key now would forget.
    fn retention(&self) -> Retention {
        Retention::None
    }

    /// Takes all that an idle key must remember, if that is little. The state is not used again.
    fn pack(&self) -> Option<Packed> {
        None
    }

    /// Gives a fresh state what [`Self::pack`] took from the key's last one.
    fn unpack(&mut self, _packed: Packed) {}

    /// Whether a packed key of this name has nothing left to remember.
    fn has_expired(&self, _packed: &Packed, _now: Instant) -> bool {
        true
    }

    /// A fresh state for keys without room to share, if the policy must limit them too.
    fn for_sharing(&self) -> Option<Self> {
        None
    }

    /// Has a new key's state count what the key may have spent in a shared one.
    fn inherit(&mut self, _shared: &Self) {}

    /// Tells a key's state whether it will be forgotten as soon as its calls have ended.
    fn set_overflowing(&self, _is_overflowing: bool) {}
}

/// What is left of an idle key of a rate limit.
#[derive(Clone)]
pub struct Packed {
    /// The tokens that it has spent, oldest first.
    pub(crate) entries: Vec<LogEntry>,
    pub(crate) computed_rate: Option<u32>,
}

/// The tokens that were spent at one moment.
#[derive(Clone, Copy, Debug)]
pub struct LogEntry {
    pub(crate) time: Nanos,
    /// The tokens of this entry and of all before it. So a search finds the nth token.
    pub(crate) total: u64,
}

/// Why a key with no call in flight should be kept.
pub enum Retention {
    /// It has nothing to remember.
    None,
    /// It has had trouble, so healthy keys should go first.
    Ailing,
    /// It must stay until this moment, which is yet to come.
    Until(Instant),
    /// It must stay, as it is held by hand.
    Held,
}

/// Work that runs other people's code, put off until every lock is released.
#[derive(Default)]
#[must_use]
pub struct Deferred {
    /// Those with changes to flush.
    pub(crate) reporters: Vec<Arc<Reporter>>,
    pub(crate) wakers: Vec<Waker>,
    /// Users' values, to be dropped.
    pub(crate) garbage: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Deferred {
    pub(crate) fn run(self) {
        self.wakers.into_iter().for_each(Waker::wake);
        for reporter in self.reporters {
            reporter.flush();
        }
    }
}
