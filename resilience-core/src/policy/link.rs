//! What the policies know of their registry's fleet, and how they ask for its attention.
#![cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use crate::util::sync::{AtomicU64, Mutex};

/// A replica's place in its fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Standing {
    /// As last known, itself included.
    pub(crate) replicas: u32,
    /// Whether rate limits get their tokens from the server.
    pub(crate) is_leasing: bool,
}

/// A name, or one of its keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Asker {
    pub(crate) name: &'static str,
    pub(crate) key: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub(crate) struct Link {
    /// Zero outside a fleet.
    standing: AtomicU64,
    /// Shared breakers that have begun to fail.
    pub(crate) breakers: Requests,
    /// Shared rate limits that need tokens.
    pub(crate) rate_limits: Requests,
}

impl Link {
    pub(crate) fn standing(&self) -> Option<Standing> {
        let word = self.standing.load(Relaxed);
        let replicas = u32::try_from(word >> 1).ok().filter(|&replicas| replicas > 0)?;
        Some(Standing { replicas, is_leasing: word & 1 == 1 })
    }

    pub(crate) fn set_standing(&self, standing: Option<Standing>) {
        let word = |now: Standing| u64::from(now.replicas.max(1)) << 1 | u64::from(now.is_leasing);
        self.standing.store(standing.map_or(0, word), Relaxed);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Requests(Mutex<(HashSet<Asker>, Option<Waker>)>);

impl Requests {
    /// Gives the fleet's task, to be woken once no lock is held.
    pub(crate) fn add(&self, asker: Asker) -> Option<Waker> {
        let (askers, waker) = &mut *self.0.lock();
        askers.insert(asker);
        waker.take()
    }

    pub(crate) fn take(&self) -> Vec<Asker> {
        self.0.lock().0.drain().collect()
    }

    /// Waits until there is one.
    pub(crate) fn arrival(&self) -> impl Future<Output = ()> {
        poll_fn(|context| {
            let mut own = Some(context.waker().clone());
            let (askers, waker) = &mut *self.0.lock();
            std::mem::swap(waker, &mut own);
            if askers.is_empty() { Poll::Pending } else { Poll::Ready(()) }
        })
    }
}
