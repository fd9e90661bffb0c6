//! Lifetime counters, which each thread keeps for itself and a snapshot sums up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use crate::util::per_thread::PerThread;
use crate::util::sync::AtomicU64;

/// A counter that one thread writes and any thread reads.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    /// With one writer, a load and a store are exact, and far cheaper than `fetch_add`.
    #[inline]
    pub(crate) fn increment(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }

    /// For one that several threads write after all.
    #[inline]
    pub(crate) fn increment_shared(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The counters of one name: a policy's own struct of [`Counter`]s. Its keys share them as clones.
#[derive(Default)]
pub(crate) struct Counters<C>(Arc<Tree<C>>);

#[derive(Default)]
struct Tree<C> {
    own: PerThread<C>,
    /// Calls never take this lock, so there is no race to model.
    branches: Mutex<Vec<Counters<C>>>,
}

impl<C: Default> Counters<C> {
    #[inline]
    pub(crate) fn count(&self, pick: impl FnOnce(&C) -> &Counter) {
        self.0.own.with(|counts| pick(counts).increment());
    }

    /// Counters for a labelled key, which count toward these too.
    pub(crate) fn branch(&self) -> Self {
        let branch = Self::default();
        self.0.branches.lock().unwrap_or_else(PoisonError::into_inner).push(branch.clone());
        branch
    }

    pub(crate) fn total(&self, pick: impl Fn(&C) -> &Counter) -> u64 {
        let branches = self.0.branches.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut total = 0;
        for Self(tree) in branches.iter().chain([self]) {
            tree.own.for_each(|counts| total += pick(counts).get());
        }
        total
    }
}

impl<C> Clone for Counters<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A number that one thread at a time uses, in a value that others share. There is no race to
/// model, so it is always the standard atomic.
#[derive(Default)]
pub(crate) struct Private(std::sync::atomic::AtomicU64);

impl Private {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }
}
