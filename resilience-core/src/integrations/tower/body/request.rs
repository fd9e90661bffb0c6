//! A request's body that notes when the server waits for it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http_body::{Body, Frame, SizeHint};

use crate::call::upload::Upload;
use crate::integrations::tower::contract::BoxError;

pin_project_lite::pin_project! {
    pub struct RequestBody<B> {
        #[pin]
        body: B,
        reader: Reader,
        adjust_error: fn(BoxError) -> BoxError,
    }
}

struct Reader(Arc<Upload>);

/// Whoever gives up in the middle of a wait, such as a timeout further in, was kept waiting.
impl Drop for Reader {
    fn drop(&mut self) {
        if self.0.end_wait() {
            self.0.break_off();
        }
    }
}

impl<B> RequestBody<B> {
    pub fn new(body: B, upload: Arc<Upload>, adjust_error: fn(BoxError) -> BoxError) -> Self {
        Self { body, reader: Reader(upload), adjust_error }
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for RequestBody<B> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let this = self.project();
        let (poll, upload) = (this.body.poll_frame(context), &this.reader.0);
        if let Poll::Ready(Some(Err(_))) = poll {
            upload.break_off();
        }
        if poll.is_pending() {
            upload.begin_wait();
        } else {
            upload.end_wait();
        }
        poll.map_err(|error| (this.adjust_error)(error.into()))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
