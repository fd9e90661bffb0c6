//! Lets a blocked thread stand in a queue, as a task does.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Ends this thread's `park`.
pub(super) fn waker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}
