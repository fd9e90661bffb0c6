//! A response's body with the rest of its call.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};

use super::permit::{BodyPermit, Loan};
use crate::call::alarm::Alarm;
use crate::call::stream::flow::ItemOutcome;
use crate::call::stream::flow::StreamCall;
use crate::call::stream::open::OpenCall;
use crate::integrations::tower::contract::BoxError;
use crate::integrations::tower::leased::{Extent, LayerCall};
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::{of_display, of_error, with_sources};
use crate::outcome::rules::Handling;
use crate::policy::bulkhead::BulkheadGate;

const NO_STATUS: &str = "the response ended with no status";

/// What a protocol says at the end of a body.
pub trait Trailers {
    /// Whether the outcome is in them.
    fn are_awaited(&self) -> bool {
        false
    }

    /// Whether they tell of a failure. They are empty if the body has ended with none.
    fn failure(&self, _trailers: &mut HeaderMap) -> Option<Handling> {
        None
    }

    /// What it means that the body breaks off before them.
    fn breakage(&self) -> Handling {
        Handling::new()
    }

    /// What they say of a failure.
    fn describe(&self, _trailers: &HeaderMap) -> Option<String> {
        None
    }

    /// Those that tell the reader of a timeout, or else its error.
    fn cut_short(&self, timed_out: Unavailable) -> Result<HeaderMap, BoxError> {
        Err(timed_out.into())
    }
}

/// Plain HTTP, where only an error says that a body has failed.
#[derive(Debug)]
pub struct NoTrailers;

impl Trailers for NoTrailers {}

pin_project_lite::pin_project! {
    /// The body of a response from a layer with [`stream`](crate::tower::LayerBuilder::stream).
    pub struct ResponseBody<B, T = NoTrailers> {
        // Before `rest`, so that it is dropped before its permit is freed. `None` once it is cut short.
        #[pin]
        body: Option<B>,
        #[pin]
        alarm: Alarm,
        rest: Option<Rest>,
        trailers: T,
    }
}

/// What is left of the call.
struct Rest {
    // Before `loan`, so that the call which gets the permit next finds the outcome recorded.
    open: OpenCall<LayerCall>,
    loan: Option<Loan>,
}

impl Rest {
    /// `None` if the call ends with the response's head.
    fn of(mut call: LayerCall, body: &impl Body, trailers: &impl Trailers) -> Option<Self> {
        let is_streamed = call.policies.extent == Extent::Body;
        let idle = call.policies.timeout.as_ref().and_then(|timeout| timeout.idle());
        let mut flow = call.flow()?;
        // Nobody polls an empty body.
        if body.is_end_stream() || !is_streamed && !trailers.are_awaited() {
            if let Some(handling) = trailers.failure(&mut HeaderMap::new()) {
                flow.fail(handling, &|| NO_STATUS.into());
            }
            flow.end();
            return None;
        }
        if !is_streamed && let Some(bulkhead) = &mut call.gates.1 {
            bulkhead.end_stream();
        }
        let bulkhead = call.gates.1.as_mut().filter(|_| !is_streamed || idle.is_some());
        let permit = bulkhead
            .and_then(BulkheadGate::disown_permit)
            .map(|(pool, permit)| BodyPermit(pool, permit));
        let loan = permit.zip(idle.filter(|_| is_streamed));
        Some(Self {
            open: OpenCall::new(call),
            loan: loan.map(|(permit, idle)| Loan::new(permit, idle)),
        })
    }
}

impl<B: Body, T: Trailers> ResponseBody<B, T> {
    pub(super) fn new(body: B, call: Option<LayerCall>, trailers: T) -> Self {
        let rest = call.and_then(|call| Rest::of(call, &body, &trailers));
        Self { body: Some(body), alarm: Alarm::default(), rest, trailers }
    }

    /// For a body type that can hold any other. It stays as it is if the call is over.
    #[cfg(any(feature = "axum", feature = "reqwest", feature = "tonic"))]
    pub(in crate::integrations::tower) fn boxed(
        body: B,
        call: Option<LayerCall>,
        trailers: T,
        wrap: fn(Self) -> B,
    ) -> B {
        match Self::new(body, call, trailers) {
            Self { body: Some(body), rest: None, .. } => body,
            guarded => wrap(guarded),
        }
    }
}

impl<B: Body<Error: Into<BoxError>>, T: Trailers> Body for ResponseBody<B, T> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let mut this = self.project();
        let Some(body) = this.body.as_mut().as_pin_mut() else { return Poll::Ready(None) };
        let Some(Rest { open, loan }) = this.rest else {
            return body.poll_frame(context).map_err(Into::into);
        };
        loan.as_ref().inspect(|loan| loan.renew());
        let is_timed = open.call.policies.extent == Extent::Body;
        let mut flow = open.flow().expect("it is kept only while it flows");
        flow.is_timed = is_timed;
        let classify = |step: &Step<_>| step.failure.map_or(ItemOutcome::Good, ItemOutcome::Failed);
        let poll = |context: &mut Context<'_>| Step::poll(body, this.trailers, context).map(Some);
        let text = |step: &Step<_>| step.text(this.trailers);
        let step = ready!(flow.poll_item(this.alarm, context, poll, classify, text));
        let frame = match step.expect("even the end is a step") {
            Ok(Step { frame, is_last: false, .. }) => return Poll::Ready(frame),
            Ok(Step { frame, .. }) => frame,
            Err(timed_out) => {
                this.body.set(None);
                Some(this.trailers.cut_short(timed_out).map(Frame::trailers))
            }
        };
        flow.end();
        *this.rest = None;
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or_else(|| SizeHint::with_exact(0), Body::size_hint)
    }
}

/// A frame or the end, classified.
struct Step<Data> {
    frame: Option<Result<Frame<Data>, BoxError>>,
    failure: Option<Handling>,
    /// A reader that knows this need not poll again, and may keep the body for long.
    is_last: bool,
}

impl<Data> Step<Data> {
    fn text(&self, protocol: &impl Trailers) -> String {
        let trailers = match &self.frame {
            Some(Err(error)) => {
                return of_error(error, |error, text| with_sources(error, error.source(), text));
            }
            Some(Ok(frame)) => frame.trailers_ref(),
            None => None,
        };
        let text = trailers.and_then(|trailers| protocol.describe(trailers));
        text.map_or_else(|| NO_STATUS.into(), |text| of_display(&text))
    }

    fn poll(
        mut body: Pin<&mut impl Body<Data = Data, Error: Into<BoxError>>>,
        protocol: &impl Trailers,
        context: &mut Context<'_>,
    ) -> Poll<Self> {
        let mut frame = ready!(body.as_mut().poll_frame(context).map_err(Into::into));
        let (failure, is_last) =
            match frame.as_mut().map(|frame| frame.as_mut().map(Frame::trailers_mut)) {
                Some(Ok(None)) if !body.is_end_stream() => (None, false),
                Some(Ok(Some(trailers))) => (protocol.failure(trailers), true),
                Some(Ok(None)) | None => (protocol.failure(&mut HeaderMap::new()), true),
                Some(Err(_)) => (Some(protocol.breakage()), true),
            };
        Poll::Ready(Self { frame, failure, is_last })
    }
}

impl<B, T> fmt::Debug for ResponseBody<B, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}
