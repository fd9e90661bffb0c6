//! A stream with its call.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::flow::StreamCall;
use super::items::Reader;
use super::open::OpenCall;
use crate::call::alarm::Alarm;

pin_project_lite::pin_project! {
    pub struct Guarded<S, P: StreamCall, R, Item> {
        // Before `call`, so that it is dropped before its permit is freed. `None` after its end.
        #[pin]
        stream: Option<S>,
        #[pin]
        alarm: Alarm,
        call: OpenCall<P>,
        reader: Reader<R, Item>,
    }
}

impl<S, P: StreamCall, R, Item> Guarded<S, P, R, Item> {
    pub(crate) fn new(stream: S, call: P, reader: Reader<R, Item>) -> Self {
        Self { stream: Some(stream), alarm: Alarm::default(), call: OpenCall::new(call), reader }
    }

    pub(crate) fn inner(&self) -> Option<&S> {
        self.stream.as_ref()
    }

    /// The next item that `poll` gives.
    pub(crate) fn poll_with(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<Option<Item>>,
    ) -> Poll<Option<Item>> {
        let mut this = self.project();
        let Some(stream) = this.stream.as_mut().as_pin_mut() else { return Poll::Ready(None) };
        // A fallback's stream, or that of a failed response, has no call behind it.
        let Some(mut flow) = this.call.flow() else { return poll(stream, context) };
        let (poll, classify, text) = (
            |context: &mut Context<'_>| poll(stream, context),
            |item: &Item| this.reader.classify(item),
            |item: &Item| this.reader.text(item),
        );
        let timed_out = match ready!(flow.poll_item(this.alarm, context, poll, classify, text)) {
            Some(Ok(item)) => return Poll::Ready(Some(item)),
            Some(Err(timed_out)) => Some(timed_out),
            None => None,
        };
        this.stream.set(None);
        flow.end();
        Poll::Ready(timed_out.map(|timed_out| this.reader.last_item(timed_out)))
    }
}

impl<S: Stream, P: StreamCall, R> Stream for Guarded<S, P, R, S::Item> {
    type Item = S::Item;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.poll_with(context, S::poll_next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self.inner() {
            // A timeout can end it early, with an item of its own.
            Some(_) if self.reader.may_cut_short() => (0, None),
            Some(stream) => stream.size_hint(),
            None => (0, Some(0)),
        }
    }
}
