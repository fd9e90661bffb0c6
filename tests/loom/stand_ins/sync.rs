//! Stands in for the library's `sync.rs`.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) use loom::sync::MutexGuard;
pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use loom::thread::AccessError;

/// Short enough to explore, and to overflow.
pub(crate) const SEARCHED_ATOMICS: u8 = 2;

loom::thread_local!(static THREAD: Cell<usize> = Cell::new(0));
loom::thread_local!(static LOCKS: Cell<usize> = Cell::new(0));

/// How many locks `work` takes.
pub(crate) fn locks_of<R>(work: impl FnOnce() -> R) -> usize {
    let before = LOCKS.with(Cell::get);
    work();
    LOCKS.with(Cell::get) - before
}

/// Runs `work` with the per-thread values of `thread`. Using a number again is how a real thread
/// inherits the values of one that has exited.
pub(crate) fn as_thread<R>(thread: usize, work: impl FnOnce() -> R) -> R {
    let own = THREAD.with(|own| own.replace(thread));
    let result = work();
    THREAD.with(|current| current.set(own));
    result
}

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        LOCKS.with(|locks| locks.set(locks.get() + 1));
        self.0.lock().unwrap()
    }
}

#[derive(Default)]
pub(crate) struct ReadMostly<T>(loom::sync::RwLock<T>);

impl<T> ReadMostly<T> {
    pub(crate) fn read(&self) -> impl Deref<Target = T> {
        self.0.read().unwrap()
    }

    pub(crate) fn write(&self) -> impl DerefMut<Target = T> {
        self.0.write().unwrap()
    }
}

/// The slot of this thread, as [`as_thread`] set it.
pub(crate) fn slot() -> usize {
    THREAD.with(Cell::get)
}

/// As in the real one, a value is made on first use, and its flag publishes it.
pub(crate) struct OnceBox<T> {
    value: OnceLock<Box<T>>,
    is_present: AtomicBool,
}

impl<T> OnceBox<T> {
    pub(crate) fn new() -> Self {
        Self { value: OnceLock::new(), is_present: AtomicBool::new(false) }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let value = self.value.get()?;
        self.is_present.load(Acquire).then_some(value)
    }

    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> Box<T>) -> &T {
        if self.value.get().is_none() {
            let _ = self.value.set(make());
            self.is_present.store(true, Release);
        }
        self.value.get().unwrap()
    }
}

/// Loom's thread-local, with the shorthands that std's has for a `Cell`.
pub(crate) struct LocalKey<T: 'static>(pub(crate) &'static loom::thread::LocalKey<T>);

impl<T> LocalKey<T> {
    pub(crate) fn try_with<R>(&self, read: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0.try_with(read)
    }
}

impl<T> LocalKey<Cell<T>> {
    pub(crate) fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }

    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }
}
