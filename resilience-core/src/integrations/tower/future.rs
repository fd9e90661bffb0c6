//! One request as a future with a name, which needs no box.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tower_service::Service;

use super::contract::{Answers, Delivers};
use super::leased::Leased;
use super::rules::LayerRules;
use super::shared::Shared;
use crate::error::Cause;
use crate::judge::{Judge, Unset};
use crate::outcome::Outcome;
use crate::pipeline::{Alarm, Call};

pin_project_lite::pin_project! {
    /// The future of a [`Resilient`](super::Resilient) service.
    pub struct ResponseFuture<S: Service<Request>, Request, Style, K, I, F, R = Unset> {
        // These two come before `call`, so that the body is dropped before its permit is freed.
        unsent: Option<(S, Request)>,
        #[pin]
        sent: Option<S::Future>,
        #[pin]
        alarm: Alarm,
        call: Option<Call<Leased>>,
        shared: Arc<Shared<Style, K, I, F, R>>,
    }
}

impl<S: Service<Request>, Request, Style, K, I, F, R>
    ResponseFuture<S, Request, Style, K, I, F, R>
{
    pub(super) fn new(
        shared: Arc<Shared<Style, K, I, F, R>>,
        gates: Leased,
        unsent: (S, Request),
    ) -> Self {
        let (alarm, call) = (Alarm::new(), Some(Call::new(gates)));
        Self { unsent: Some(unsent), sent: None, alarm, call, shared }
    }
}

impl<S, Request, Judged, Style, K, I, F, R> Future for ResponseFuture<S, Request, Style, K, I, F, R>
where
    S: Service<Request>,
    Style: Answers<S::Response, S::Error, Judged = Judged>
        + Delivers<Judged, S::Error, LayerRules<Style, I, F, R>>,
    LayerRules<Style, I, F, R>: Judge<Judged, S::Error>,
{
    type Output = Result<Style::Response, Style::Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        // As a local it is dropped by a panic, like that of an `async fn`.
        let mut call = this.call.take().expect("a `ResponseFuture` was polled after it finished");
        let poll = {
            let body = pin!(poll_fn(|context| send(this.unsent, this.sent.as_mut(), context)));
            call.poll_run(body, this.alarm.as_mut(), context)
        };
        let Poll::Ready(result) = poll else {
            *this.call = Some(call);
            return Poll::Pending;
        };
        *this.unsent = None;
        this.sent.set(None);
        this.alarm.clear();

        let rules = &this.shared.rules;
        let result = result.map(|result| result.map(Style::receive));
        let result = match call.finish(result, &**rules) {
            Outcome::Success(response) | Outcome::Failed(Cause::BadValue(response)) => Ok(response),
            Outcome::Ignored(error) | Outcome::Failed(Cause::Error(error)) => {
                Err(Style::pass_on(error))
            }
            Outcome::Failed(Cause::Unavailable(unavailable)) => {
                rules.base.style.refuse(unavailable)
            }
        };
        Poll::Ready(result.map(|response| Style::deliver(response, call, rules)))
    }
}

/// The body: waits until the service is ready, calls it, and waits for the response.
fn send<S: Service<Request>, Request>(
    unsent: &mut Option<(S, Request)>,
    mut sent: Pin<&mut Option<S::Future>>,
    context: &mut Context<'_>,
) -> Poll<Result<S::Response, S::Error>> {
    if let Some((service, _)) = unsent {
        ready!(service.poll_ready(context))?;
    }
    if let Some((mut service, request)) = unsent.take() {
        sent.set(Some(service.call(request)));
    }
    sent.as_pin_mut().expect("a request is either unsent or sent").poll(context)
}

impl<S: Service<Request>, Request, Style, K, I, F, R> fmt::Debug
    for ResponseFuture<S, Request, Style, K, I, F, R>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
