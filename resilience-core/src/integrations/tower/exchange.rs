//! One request's way through the gates to the inner service, and back.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use tower_service::Service;

use super::contract::Stamp;
use super::leased::{Extent, LayerCall};
use crate::call::alarm::Alarm;
use crate::call::context::deadline as current_deadline;

/// The call, which is yet to be finished, and the service's result if there is one.
type Ending<Response, E> = (LayerCall, Option<Result<Response, E>>);

pin_project_lite::pin_project! {
    pub(super) struct Exchange<S: Service<Request>, Request> {
        // These two come before `call`, so that the body is dropped before its permit is freed.
        unsent: Option<(S, Request)>,
        #[pin]
        sent: Option<S::Future>,
        #[pin]
        alarm: Alarm,
        call: Option<LayerCall>,
        stamp: Option<Stamp<Request>>,
    }
}

impl<S: Service<Request>, Request> Exchange<S, Request> {
    pub(super) fn new(
        call: LayerCall,
        unsent: (S, Request),
        stamp: Option<Stamp<Request>>,
    ) -> Self {
        Self { unsent: Some(unsent), sent: None, alarm: Alarm::default(), call: Some(call), stamp }
    }

    pub(super) fn poll(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        extent: Extent,
    ) -> Poll<Ending<S::Response, S::Error>> {
        let mut this = self.project();
        // As a local it is dropped by a panic, like that of an `async fn`.
        let mut call = this.call.take().expect("a `ResponseFuture` was polled after it finished");
        // A server may end a stream at its deadline, and the call's own `total` is for the opening.
        let of_callers = (extent == Extent::Body).then(current_deadline);
        let stamp = *this.stamp;
        let stamp = |request: &mut Request| {
            if let Some(stamp) = stamp
                && let Some(deadline) = of_callers.unwrap_or_else(current_deadline)
            {
                stamp(request, deadline.remaining());
            }
        };
        call.enter();
        let poll = {
            let body = poll_fn(|context| send(this.unsent, this.sent.as_mut(), stamp, context));
            call.poll_run(pin!(body), this.alarm.as_mut(), context)
        };
        let Poll::Ready(result) = poll else {
            *this.call = Some(call);
            return Poll::Pending;
        };
        *this.unsent = None;
        this.sent.set(None);
        this.alarm.clear();
        Poll::Ready((call, result))
    }
}

/// The body: waits until the service is ready, calls it, and waits for the response.
fn send<S: Service<Request>, Request>(
    unsent: &mut Option<(S, Request)>,
    mut sent: Pin<&mut Option<S::Future>>,
    stamp: impl FnOnce(&mut Request),
    context: &mut Context<'_>,
) -> Poll<Result<S::Response, S::Error>> {
    if let Some((service, _)) = unsent {
        ready!(service.poll_ready(context))?;
    }
    if let Some((mut service, mut request)) = unsent.take() {
        stamp(&mut request);
        sent.set(Some(service.call(request)));
    }
    sent.as_pin_mut().expect("a request is either unsent or sent").poll(context)
}
