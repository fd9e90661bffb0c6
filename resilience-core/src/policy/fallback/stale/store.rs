//! What is under the lock. It drops no value, but hands each one out.
//!
//! News is ordered by *stamps*, which attempts take as their bodies start: what an attempt brings,
//! a value or a withdrawal, never undoes what one with a later stamp has brought.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use hashlink::LruCache;
use tokio::time::Instant;

use super::scope::ScopeType;
use crate::policy::fallback::settings::FallbackSettings;

/// How many withdrawals are remembered. An attempt that outlasts more of them adds no key.
const WITHDRAWALS: usize = 10_000;

/// A sweep visits every value, so there are at most this many within one `stale`.
const SWEEPS: u32 = 8;

pub(super) type AttemptStamp = u64;
pub(super) type AnyEntry = Arc<dyn Any + Send + Sync>;

pub(super) struct Stored {
    pub(super) entry: AnyEntry,
    /// The hash of its scope.
    pub(super) scope: u64,
    pub(super) stamp: AttemptStamp,
    pub(super) at: Instant,
}

pub(super) struct StaleStore {
    settings: FallbackSettings,
    values: LruCache<u64, Stored>,
    /// By the hash of a key, or of a whole scope.
    withdrawals: LruCache<u64, AttemptStamp>,
    /// Attempts before this add no key, as what would outrank them is no longer on record.
    horizon: AttemptStamp,
    /// No value was stored before this.
    oldest: Option<Instant>,
    swept: Option<Instant>,
    /// Those of the values so far: one, unless the function is generic.
    pub(super) scope_types: Vec<ScopeType>,
}

impl StaleStore {
    pub(super) fn new(settings: &FallbackSettings) -> Self {
        Self {
            settings: *settings,
            values: LruCache::new_unbounded(),
            withdrawals: LruCache::new_unbounded(),
            horizon: 0,
            oldest: None,
            swept: None,
            scope_types: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn reconfigure(&mut self, settings: &FallbackSettings) -> Vec<AnyEntry> {
        self.settings = *settings;
        std::iter::from_fn(|| self.evict()).collect()
    }

    /// Gives the value that has lost its place, which may be the new one.
    pub(super) fn insert(&mut self, hash: u64, new: Stored, of: ScopeType) -> Option<AnyEntry> {
        let is_withdrawn = |hash| self.withdrawals.peek(&hash).is_some_and(|&at| at > new.stamp);
        // An older value that is still here shows that no later news of its key was lost.
        if (self.horizon > new.stamp && self.values.peek(&hash).is_none())
            || is_withdrawn(hash)
            || is_withdrawn(new.scope)
            || self.has_value_since(hash, new.stamp)
        {
            return Some(new.entry);
        }
        if self.scope_types.iter().all(|known| known.id != of.id) {
            self.scope_types.push(of);
        }
        self.oldest.get_or_insert(new.at);
        self.values.insert(hash, new).map(|replaced| replaced.entry).or_else(|| self.evict())
    }

    /// Gives the value with its age.
    pub(super) fn get(&mut self, hash: u64, now: Instant) -> Option<(AnyEntry, Duration)> {
        let age = now.duration_since(self.values.peek(&hash)?.at);
        // A value that is too old does not count as used.
        if age > self.settings.stale? {
            return None;
        }
        Some((Arc::clone(&self.values.get(&hash)?.entry), age))
    }

    pub(super) fn withdraw(&mut self, hash: u64, stamp: AttemptStamp) -> Option<AnyEntry> {
        self.record_withdrawal(hash, stamp);
        if self.has_value_since(hash, stamp) {
            return None;
        }
        self.values.remove(&hash).map(|stored| stored.entry)
    }

    pub(super) fn forget_scope(&mut self, scope: u64, stamp: AttemptStamp) -> Vec<Stored> {
        self.record_withdrawal(scope, stamp);
        self.remove_where(|stored| stored.scope == scope)
    }

    pub(super) fn forget_all(&mut self, stamp: AttemptStamp) -> Vec<Stored> {
        self.horizon = self.horizon.max(stamp);
        self.remove_where(|_| true)
    }

    /// Removes the values that are too old, if that has been due for longer than `grace`.
    pub(super) fn sweep(&mut self, now: Instant, grace: Duration) -> Vec<Stored> {
        let (Some(stale), Some(oldest)) = (self.settings.stale, self.oldest) else {
            return Vec::new();
        };
        let is_due = now.duration_since(oldest) > stale + grace
            && self.swept.is_none_or(|swept| now.duration_since(swept) >= stale / SWEEPS + grace);
        if !is_due {
            return Vec::new();
        }
        let expired = self.remove_where(|stored| now.duration_since(stored.at) > stale);
        self.horizon =
            expired.iter().map(|stored| stored.stamp).fold(self.horizon, AttemptStamp::max);
        self.oldest = self.values.iter().map(|(_, stored)| stored.at).min();
        self.swept = Some(now);
        expired
    }

    fn has_value_since(&self, hash: u64, stamp: AttemptStamp) -> bool {
        self.values.peek(&hash).is_some_and(|stored| stored.stamp > stamp)
    }

    fn record_withdrawal(&mut self, hash: u64, stamp: AttemptStamp) {
        let latest = self.withdrawals.peek(&hash).map_or(stamp, |&other| other.max(stamp));
        self.withdrawals.insert(hash, latest);
        if self.withdrawals.len() > WITHDRAWALS
            && let Some((_, lost)) = self.withdrawals.remove_lru()
        {
            self.horizon = self.horizon.max(lost);
        }
    }

    fn remove_where(&mut self, goes: impl Fn(&Stored) -> bool) -> Vec<Stored> {
        let hashes: Vec<_> =
            self.values.iter().filter(|(_, stored)| goes(stored)).map(|(&hash, _)| hash).collect();
        let removed = hashes.iter().filter_map(|hash| self.values.remove(hash)).collect();
        if self.values.is_empty() {
            // The table would keep its size.
            self.values = LruCache::new_unbounded();
        }
        removed
    }

    fn evict(&mut self) -> Option<AnyEntry> {
        if self.values.len() <= self.settings.capacity as usize {
            return None;
        }
        let (_, stored) = self.values.remove_lru()?;
        // Or a slow attempt could bring back the value that this one had replaced.
        self.horizon = self.horizon.max(stored.stamp);
        Some(stored.entry)
    }
}
