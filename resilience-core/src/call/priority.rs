//! Says which calls matter most when a [`bulkhead`](macro@crate::bulkhead) cannot serve them all.
//!
//! ```
//! use std::io;
//!
//! use resilience_core::{Priority, bulkhead, priority};
//!
//! #[bulkhead(max = 8, wait = "auto")]
//! async fn search(query: &str) -> io::Result<Priority> {
//!     // …
//!     Ok(priority::current())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> io::Result<()> {
//! assert_eq!(search("tea").await?, Priority::Normal);
//!
//! // A batch job lets all other calls go first.
//! assert_eq!(priority::with(Priority::Low, search("*")).await?, Priority::Low);
//! # Ok(()) }
//! ```
//!
//! A priority decides the order of a bulkhead's queue, and nothing else. It has no effect on a call that
//! finds a permit free, on a bulkhead whose `wait` is zero, or on any other policy.
//!
//! A spawned task starts at [`Priority::Normal`]. Use [`context::carry`](crate::context::carry) or
//! [`context::spawn_blocking`](crate::context::spawn_blocking) to give it the current priority.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::context::{self, Priority};

/// Runs `future` with this priority, which applies to every guarded call inside it. If `with` is
/// nested, the innermost one wins.
pub fn with<F: IntoFuture>(priority: Priority, future: F) -> impl Future<Output = F::Output> {
    Prioritized { future: future.into_future(), priority }
}

/// Runs `closure` with this priority. It is [`with`] for blocking code.
///
/// The priority ends when the closure returns, so it does not apply to a future that is awaited later.
pub fn with_blocking<R>(priority: Priority, closure: impl FnOnce() -> R) -> R {
    let _scope = priority.enter();
    closure()
}

/// The priority of the code that is running now. Outside [`with`] it is [`Priority::Normal`].
pub fn current() -> Priority {
    context::priority()
}

pin_project_lite::pin_project! {
    struct Prioritized<F> {
        #[pin]
        future: F,
        priority: Priority,
    }
}

impl<F: Future> Future for Prioritized<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        with_blocking(*this.priority, || this.future.poll(context))
    }
}
