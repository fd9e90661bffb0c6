//! Keeps tests of annotated code from seeing each other.

use std::marker::PhantomData;

use crate::registry::{self, Registry};

/// Gives this thread a fresh registry, with fresh stale caches, until the guard is dropped.
///
/// That covers a whole `#[tokio::test]`, spawned tasks included, as they all run on its thread. For
/// other threads, see [`Isolation::extend_to`] and [`Isolation::share`].
///
/// ```
/// use resilience_core::{State, circuit_breaker, registry, testing};
///
/// #[circuit_breaker(name = "mail")]
/// async fn send() -> std::io::Result<()> { Ok(()) }
///
/// let state = || registry().circuit_breaker("mail").unwrap().state();
/// {
///     let _isolation = testing::isolate();
///     registry().circuit_breaker("mail").unwrap().force_open();
///     assert_eq!(state(), State::ForcedOpen);
/// }
/// assert_eq!(state(), State::Closed);
/// ```
pub fn isolate() -> Isolation {
    SharedIsolation(Registry::from_linked_attributes()).enter()
}

/// The guard that [`isolate`] gives.
#[derive(Debug)]
#[must_use = "isolation ends when this is dropped; write `let _isolation = isolate();`"]
pub struct Isolation {
    registry: Registry,
    on_this_thread: PhantomData<*const ()>,
}

impl Isolation {
    /// Makes all threads of a runtime use this registry too, blocking ones included, for as long as
    /// they live. It sets the builder's `on_thread_start`.
    ///
    /// ```
    /// let isolation = resilience_core::testing::isolate();
    /// let runtime = isolation
    ///     .extend_to(&mut tokio::runtime::Builder::new_multi_thread())
    ///     .enable_all()
    ///     .build()?;
    /// runtime.block_on(async { /* the test */ });
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn extend_to<'a>(
        &self,
        runtime: &'a mut tokio::runtime::Builder,
    ) -> &'a mut tokio::runtime::Builder {
        let shared = self.share();
        runtime.on_thread_start(move || shared.adopt_thread())
    }

    /// A handle with which any other thread can use this registry too.
    ///
    /// ```
    /// use resilience_core::{Retry, registry, testing};
    ///
    /// let isolation = testing::isolate();
    /// let shared = isolation.share();
    /// let worker = std::thread::spawn(move || {
    ///     shared.adopt_thread();
    ///     Retry::builder("mail").register().unwrap();
    /// });
    /// worker.join().unwrap();
    /// assert!(registry().retry("mail").is_some());
    /// ```
    pub fn share(&self) -> SharedIsolation {
        SharedIsolation(self.registry.clone())
    }
}

/// An isolated registry, to be sent to other threads. [`Isolation::share`] gives it.
#[derive(Clone, Debug)]
pub struct SharedIsolation(Registry);

impl SharedIsolation {
    /// Makes this thread use the registry for as long as it lives. That suits a thread which ends
    /// with the test, such as a server's worker.
    pub fn adopt_thread(&self) {
        registry::use_on_this_thread(&self.0);
    }

    /// Makes this thread use the registry until the guard is dropped. That suits a thread of a pool
    /// which other tests use too.
    pub fn enter(&self) -> Isolation {
        self.adopt_thread();
        Isolation { registry: self.0.clone(), on_this_thread: PhantomData }
    }
}

impl Drop for Isolation {
    fn drop(&mut self) {
        registry::leave(&self.registry);
    }
}
