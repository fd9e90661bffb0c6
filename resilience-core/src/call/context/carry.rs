//! Work that takes its caller's context to another task or thread.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::task::JoinHandle;
use tracing::Span;

use super::current::{self, swap_facts};
use super::deadline::Deadline;
use super::facts::{Facts, Mailbox};
use super::held::{self, Held};
use super::listener::Listener;
use super::priority::Priority;

/// Gives the current context to a future that will be spawned. What happens in it reaches the caller as
/// if it had been awaited in place. It runs in the current `tracing` span.
///
/// ```
/// # use std::io;
/// use resilience_core::{context, retry};
/// # async fn reserve() -> io::Result<()> { Ok(()) }
///
/// #[retry]
/// async fn order() -> io::Result<()> {
///     tokio::spawn(context::carry(reserve())).await?
/// }
/// ```
pub fn carry<F: IntoFuture>(future: F) -> impl Future<Output = F::Output> {
    Carried { future: Some(future.into_future()), work: Some(Work::begin()) }
}

/// [`tokio::task::spawn_blocking`] with the current context.
///
/// # Panics
///
/// Outside a tokio runtime.
pub fn spawn_blocking<R: Send + 'static>(
    closure: impl FnOnce() -> R + Send + 'static,
) -> JoinHandle<R> {
    let mut work = Work::begin();
    tokio::task::spawn_blocking(move || work.run(closure))
}

/// A copy of the context. It reports to the caller when it is dropped.
struct Work {
    deadline: Option<Deadline>,
    priority: Priority,
    is_repeating: bool,
    /// `None` if no caller listens.
    outbox: Option<Arc<Mailbox>>,
    listener: Listener,
    held: Vec<Held>,
    span: Span,
}

impl Work {
    fn begin() -> Self {
        let has_listener = |facts: Facts| facts.has(Facts::LISTENING);
        let facts = swap_facts(|facts| facts | Facts::CARRIED.when(has_listener(facts)));
        let outbox = has_listener(facts).then(|| {
            let inbox = current::with(|context| context.inbox.take());
            let inbox = inbox.unwrap_or_else(|| Mailbox::inside(current::outbox()));
            current::with(|context| context.inbox.set(Some(Arc::clone(&inbox))));
            inbox.begin_work();
            inbox
        });
        let (deadline, is_repeating) = (current::deadline(), facts.has(Facts::REPEATING));
        Self {
            deadline,
            priority: current::priority(),
            is_repeating,
            outbox,
            listener: Listener::default(),
            held: held::for_carried_work(),
            span: Span::current(),
        }
    }

    /// Runs one uninterrupted piece of the work.
    fn run<R>(&mut self, piece: impl FnOnce() -> R) -> R {
        /// Restores the context, also after a panic.
        struct Restore<'a>(&'a mut Option<Arc<Mailbox>>, &'a mut [Held]);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                swap_outbox(self.0);
                self.1.iter_mut().rev().for_each(Held::pop);
            }
        }

        let _span = self.span.enter();
        let _deadline = self.deadline.map(Deadline::enter);
        let _priority = self.priority.enter();
        self.held.iter_mut().for_each(Held::push);
        swap_outbox(&mut self.outbox);
        let _restore = Restore(&mut self.outbox, &mut self.held);
        self.listener.hear(self.is_repeating, piece)
    }
}

fn swap_outbox(outbox: &mut Option<Arc<Mailbox>>) {
    *outbox = current::with(|context| context.outbox.replace(outbox.take()));
}

impl Drop for Work {
    fn drop(&mut self) {
        self.listener.end_attempt();
        // For whoever polls it in place, which need not be the caller that carried it.
        self.listener.end_call(false);
        if let Some(outbox) = &self.outbox {
            outbox.finish_work(self.listener.heard);
        }
    }
}

pin_project_lite::pin_project! {
    struct Carried<F> {
        #[pin]
        future: Option<F>,
        work: Option<Work>,
    }

    impl<F> PinnedDrop for Carried<F> {
        fn drop(this: Pin<&mut Self>) {
            this.finish();
        }
    }
}

impl<F> Carried<F> {
    /// Drops the future in its context, so that the caller hears of the calls that end with it.
    fn finish(self: Pin<&mut Self>) {
        let mut this = self.project();
        if let Some(mut work) = this.work.take() {
            work.run(|| this.future.set(None));
        }
    }
}

impl<F: Future> Future for Carried<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.as_mut().project();
        let (work, future) =
            this.work.as_mut().zip(this.future.as_pin_mut()).expect("polled after its end");
        let poll = work.run(|| future.poll(context));
        if poll.is_ready() {
            self.finish();
        }
        poll
    }
}
