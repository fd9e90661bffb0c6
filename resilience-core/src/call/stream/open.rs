//! A call that a stream has taken over.

use tracing::Span;

use super::flow::{Flow, StreamCall};

/// It keeps the span in which the stream was opened, as the stream may be read in any other.
pub(crate) struct OpenCall<P: StreamCall> {
    pub(crate) call: P,
    span: Span,
}

impl<P: StreamCall> OpenCall<P> {
    pub(crate) fn new(mut call: P) -> Self {
        let span = if call.flow().is_some() { Span::current() } else { Span::none() };
        Self { call, span }
    }

    /// Its stream, if that has opened and not ended.
    #[inline]
    pub(crate) fn flow(&mut self) -> Option<Flow<'_>> {
        let mut flow = self.call.flow()?;
        flow.span = Some(&mut self.span);
        Some(flow)
    }
}

impl<P: StreamCall> Drop for OpenCall<P> {
    fn drop(&mut self) {
        if let Some(flow) = self.flow() {
            flow.abandon();
        }
    }
}
