//! Makes a stream's first item a part of its opening.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

/// Waits for a stream's first item, and gives the whole stream with that item put back.
///
/// Many servers send the head of a response at once, and then hang or fail. With this at the end of a body,
/// the policies that cover the opening also cover the first item:
///
/// ```
/// # use std::io;
/// use futures_core::Stream;
/// use resilience_core::{retry, stream, timeout};
/// # async fn subscribe(_: &str) -> io::Result<std::pin::Pin<Box<dyn Stream<Item = io::Result<u32>>>>> { unimplemented!() }
///
/// #[retry(idempotent)]
/// #[timeout(after = "2s", lifetime = "5m", stream)]
/// async fn prices(symbol: &str) -> io::Result<impl Stream<Item = io::Result<u32>>> {
///     stream::started(subscribe(symbol).await?).await
/// }
/// ```
///
/// The wait for the first item is then limited by `after`, `total` and `lifetime`, and no longer by `idle`.
///
/// An empty stream stays empty. If a stream is not `Unpin`, pass `Box::pin(stream)`. If its items are no
/// `Result`s, pass `stream.map(Ok)`.
///
/// # Errors
///
/// The first item is an error. The stream is then dropped.
pub async fn started<S, T, E>(mut stream: S) -> Result<impl Stream<Item = Result<T, E>> + Unpin, E>
where
    S: Stream<Item = Result<T, E>> + Unpin,
{
    let first = poll_fn(|context| Pin::new(&mut stream).poll_next(context)).await.transpose()?;
    Ok(Started { rest: first.is_some().then_some(stream), first })
}

struct Started<S, T> {
    first: Option<T>,
    /// `None` if it was empty, as a stream must not be polled after its end.
    rest: Option<S>,
}

/// The item is never pinned.
impl<S: Unpin, T> Unpin for Started<S, T> {}

impl<S: Stream<Item = Result<T, E>> + Unpin, T, E> Stream for Started<S, T> {
    type Item = S::Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<S::Item>> {
        match (self.first.take(), &mut self.rest) {
            (None, Some(rest)) => Pin::new(rest).poll_next(context),
            (first, _) => Poll::Ready(first.map(Ok)),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.rest.as_ref().map_or((0, Some(0)), S::size_hint);
        let first = usize::from(self.first.is_some());
        (least.saturating_add(first), most.and_then(|most| most.checked_add(first)))
    }
}
