//! The part that a fleet keeps inside a shared breaker.

use std::any::Any;
use std::fmt::Debug;

use crate::util::clock::Nanos;

/// A shared breaker gets one at its first failure, so a healthy breaker has none. It is called under the lock.
pub(crate) trait Follower: Any + Debug + Send {
    fn record(&mut self, calls: u64, failures: u64);

    /// A call was kept out, or waits to be let in.
    fn note_demand(&mut self);

    /// The breaker's own calls have opened it.
    fn note_opening(&mut self);

    /// An open breaker stays open until then, whatever its cooldown.
    fn held_until(&self) -> Nanos;
}

/// What calls for a follower.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Untold {
    Failure,
    Opening,
}
