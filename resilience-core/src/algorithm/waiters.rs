//! The calls that wait at a gate, first come first served.
//!
//! A gate owns no future and no timer. A call asks it again and again, with its [`Place`] and a
//! waker, and is told how to go on. So the call keeps nothing borrowed between polls, and the waker
//! can as well be a blocked thread's.

use std::num::NonZeroU64;
use std::task::Waker;

use hashlink::LinkedHashMap;
use tokio::time::Instant;

use crate::outcome::error::Unavailable;
use crate::util::clock::Nanos;

/// A gate's answer to a call that is willing to wait.
pub enum Wait {
    /// The call is through, and no longer queued.
    Admitted,
    /// Ask again when woken, or at this moment at the latest.
    Until(Instant),
    /// The call is no longer queued, and its refusal has been counted and announced.
    Refused(Unavailable),
}

/// What a call keeps while it waits; by default, it is not queued. One that gives up must hand this
/// to its gate's `leave`.
#[derive(Default)]
pub(crate) struct Place {
    pub(crate) id: Option<WaiterId>,
    /// When the call's wait is over, by its gate's clock.
    pub(crate) deadline: Nanos,
}

/// Never used twice by one queue.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct WaiterId(NonZeroU64);

pub(crate) struct Waiter<T> {
    /// `None` once it has been woken, until it asks again. A waker is other people's code, so it is
    /// cloned before a gate's lock is taken, and woken or dropped after.
    pub(crate) waker: Option<Waker>,
    /// What the gate remembers about it.
    pub(crate) note: T,
}

/// A queue that any waiter can leave in constant time.
pub(crate) struct Waiters<T> {
    list: LinkedHashMap<WaiterId, Waiter<T>>,
    arrivals: u64,
}

impl<T> Waiters<T> {
    pub(crate) fn new() -> Self {
        Self { list: LinkedHashMap::new(), arrivals: 0 }
    }

    pub(crate) fn len(&self) -> u64 {
        self.list.len() as u64
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(crate) fn first(&self) -> Option<WaiterId> {
        self.list.front().map(|(&id, _)| id)
    }

    pub(crate) fn get_mut(&mut self, id: WaiterId) -> Option<&mut Waiter<T>> {
        self.list.get_mut(&id)
    }

    pub(crate) fn join(&mut self, note: T) -> WaiterId {
        let id = WaiterId(NonZeroU64::MIN.saturating_add(self.arrivals));
        self.arrivals += 1;
        self.list.insert(id, Waiter { waker: None, note });
        id
    }

    /// Puts back a waiter that had left from the front.
    pub(crate) fn rejoin(&mut self, id: WaiterId, note: T) {
        self.list.insert(id, Waiter { waker: None, note });
        self.list.to_front(&id);
    }

    pub(crate) fn remove(&mut self, id: WaiterId) -> Option<Waiter<T>> {
        /// The most waiters for which an empty queue keeps room.
        const SPARE: usize = 64;

        let waiter = self.list.remove(&id)?;
        if self.list.is_empty() && self.list.capacity() > SPARE {
            self.list = LinkedHashMap::new();
        }
        Some(waiter)
    }
}

#[cfg(test)]
mod tests {
    use super::Waiters;

    /// A queue that closes its gaps takes quadratic time for this.
    #[test]
    fn waiters_that_leave_in_random_order_move_no_other() {
        let mut waiters = Waiters::new();
        let ids: Vec<_> = (0..100_000).map(|_| waiters.join(())).collect();
        let address = |waiters: &mut Waiters<()>, id| waiters.get_mut(id).map(std::ptr::from_mut);
        let mut places: Vec<_> =
            ids.into_iter().map(|id| (id, address(&mut waiters, id))).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut places);
        for (id, place) in places {
            assert_eq!(address(&mut waiters, id), place);
            assert!(waiters.remove(id).is_some());
        }
        assert_eq!(waiters.list.capacity(), 0);
    }
}
