//! The synchronisation primitives of the policies. The loom models swap this file and no other.

use std::ops::{Deref, DerefMut};
pub(crate) use std::sync::MutexGuard;
use std::sync::PoisonError;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use crossbeam_utils::sync::ShardedLock;
pub(crate) use once_cell::race::OnceBox;

/// The length of a table of atomics that is searched one by one. It is here so that the loom models can
/// shorten it.
pub(crate) const SEARCHED_ATOMICS: u8 = 64;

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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock whose readers on different threads seldom slow each other. Writing is slow. It ignores poisoning too.
#[derive(Default)]
pub(crate) struct ReadMostly<T>(ShardedLock<T>);

impl<T> ReadMostly<T> {
    #[inline]
    pub(crate) fn read(&self) -> impl Deref<Target = T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> impl DerefMut<Target = T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
