//! What the attributes cost in memory. This binary has a counting allocator.
//!
//! Nothing here is isolated, so that calls take the path that they take in production. Each
//! function has instances of its own.

mod allocations;
mod future_size;
mod keys;
mod waiters;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use resilience_core::Unavailable;
use tokio::runtime::{Builder, Runtime};

#[derive(Debug, PartialEq, thiserror::Error)]
enum Error {
    #[error("down")]
    Down,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

type Result<T = u32> = std::result::Result<T, Error>;

fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

/// Waits once, as any real call does.
async fn pending_once() {
    let mut polled = false;
    let poll = |context: &mut Context<'_>| {
        if std::mem::replace(&mut polled, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(poll).await;
}

/// Polls a call to its end without an executor, whose own allocations would be counted.
fn run<T>(call: impl Future<Output = T>) -> T {
    let (mut call, mut context) = (pin!(call), Context::from_waker(Waker::noop()));
    let result = (0..2).find_map(|_| match call.as_mut().poll(&mut context) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    });
    result.expect("the call should wait at most once")
}
