//! The synchronisation primitives of the policies. The loom models swap this file and no other.

pub(crate) use std::sync::MutexGuard;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

pub(crate) use once_cell::race::OnceBox;

/// The length of a table of atomics that is searched one by one. It is here so that the loom models can
/// shorten it.
pub(crate) const SEARCHED_ATOMICS: u8 = 64;

/// Over how many locks a busy map is split. The loom models shorten this too.
pub(crate) const SPLIT_LOCKS: usize = 32;

/// A mutex that ignores poisoning: no user code runs under one, and a bug in one call must not
/// fail all later calls.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
