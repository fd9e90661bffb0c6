//! Which registry this thread uses: the program's, or an isolated test's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::Lazy;

use super::root::Registry;

static GLOBAL: Lazy<Registry> = Lazy::new(Registry::from_linked_attributes);

/// Set by the first isolation, so that a program without any never reads the thread-local. A thread
/// that is isolated has set it itself, which is all the ordering that it needs.
static ANY_ISOLATED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The innermost isolation is last.
    static ISOLATED: RefCell<Vec<Registry>> = const { RefCell::new(Vec::new()) };
}

/// The current registry: the program's, or that of the enclosing
/// [`testing::isolate`](crate::testing::isolate).
pub fn registry() -> Registry {
    isolated().unwrap_or_else(|| GLOBAL.clone())
}

#[inline]
pub(crate) fn is_global_everywhere() -> bool {
    !ANY_ISOLATED.load(Relaxed)
}

pub(crate) fn isolated() -> Option<Registry> {
    if is_global_everywhere() {
        return None;
    }
    ISOLATED.try_with(|registries| registries.borrow().last().cloned()).ok().flatten()
}

pub(crate) fn use_on_this_thread(registry: &Registry) {
    ANY_ISOLATED.store(true, Relaxed);
    ISOLATED.with_borrow_mut(|registries| registries.push(registry.clone()));
}

pub(crate) fn leave(registry: &Registry) {
    // Fails only when the thread is ending, which forgets the registry anyway.
    let _ = ISOLATED.try_with(|registries| {
        let mut registries = registries.borrow_mut();
        // A thread can have entered one registry several times.
        let latest = registries.iter().rposition(|other| Arc::ptr_eq(&other.0, &registry.0));
        latest.map(|at| registries.remove(at))
    });
}
