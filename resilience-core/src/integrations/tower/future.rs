//! One request as a future with a name, which needs no box.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tower_service::Service;

use super::contract::{Answers, Delivers, Patience};
use super::exchange::Exchange;
use super::rank::Unranked;
use super::rules::{LayerRules, Settled};
use super::shared::Shared;
use crate::call::context::{Deadline, Priority};
use crate::call::deadline::Within;
use crate::outcome::Outcome;
use crate::outcome::classifier::{Classifier, Unset};
use crate::outcome::error::Cause;

pin_project_lite::pin_project! {
    /// The future of a [`Resilient`](super::Resilient) service.
    pub struct ResponseFuture<S: Service<Request>, Request, Style, K, I, F, R = Unset, Q = Unranked> {
        #[pin]
        exchange: Within<Exchange<S, Request>>,
        priority: Option<Priority>,
        is_malformed: bool,
        shared: Arc<Shared<Style, K, I, F, R, Q>>,
    }
}

impl<S: Service<Request>, Request, Style, K, I, F, R, Q>
    ResponseFuture<S, Request, Style, K, I, F, R, Q>
{
    pub(super) fn new(
        shared: Arc<Shared<Style, K, I, F, R, Q>>,
        exchange: Exchange<S, Request>,
        priority: Option<Priority>,
        patience: Patience,
        is_inbound: bool,
    ) -> Self {
        let deadline = match patience {
            Patience::Unstated => None,
            Patience::Stated(time) => Some(Deadline::after(time)),
            Patience::Malformed => Some(Deadline::after(Duration::ZERO)),
        };
        let within = if is_inbound { Within::remote } else { Within::new };
        let is_malformed = patience == Patience::Malformed;
        Self { exchange: within(deadline, exchange), priority, is_malformed, shared }
    }
}

impl<S, Request, Classified, Style, K, I, F, R, Q> Future
    for ResponseFuture<S, Request, Style, K, I, F, R, Q>
where
    S: Service<Request>,
    Style: Answers<S::Response, S::Error, Classified = Classified>
        + Delivers<Classified, S::Error, LayerRules<Style, I, F, R>>,
    LayerRules<Style, I, F, R>: Classifier<Classified, S::Error>,
{
    type Output = Result<Style::Response, Style::Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let _scope = this.priority.map(Priority::enter);
        let (rules, style) = (&this.shared.rules, &this.shared.rules.base.style);
        // It is classified in here, where its deadline is known.
        let in_time = this.exchange.as_mut().poll_with(context, |exchange, context| {
            let (mut call, result) = ready!(exchange.poll(context, Style::EXTENT));
            let classified =
                result.map(|result| Outcome::classify(result.map(Style::receive), &**rules));
            let settled = Settled::new(classified.as_ref(), &**rules, Style::identify);
            let classified = classified.map(|outcome| outcome.map_error(Style::pass_on));
            Poll::Ready((call.finish_classified(classified, &settled, Style::write_error), call))
        });
        // tonic's own timer gives `Cancelled`, and is due at the same moment.
        let in_time = ready!(in_time).and_then(|ended| match ended.0 {
            Outcome::Failed(Cause::Error(_)) => this.exchange.expiry().map_or(Ok(ended), Err),
            _ => Ok(ended),
        });
        let (result, call) = match in_time {
            Ok((outcome, call)) => (answer(outcome, style), Some(call)),
            Err(timed_out) if *this.is_malformed => (style.reject(timed_out), None),
            Err(timed_out) => (style.refuse(timed_out), None),
        };
        Poll::Ready(result.map(|response| Style::deliver(response, call, rules)))
    }
}

fn answer<Response, E, Style: Answers<Response, E>>(
    outcome: Outcome<Style::Classified, Style::Error>,
    style: &Style,
) -> Result<Style::Classified, Style::Error> {
    match outcome {
        Outcome::Success(response) | Outcome::Failed(Cause::BadValue(response)) => Ok(response),
        Outcome::Ignored(error) | Outcome::Failed(Cause::Error(error)) => Err(error),
        Outcome::Failed(Cause::Unavailable(unavailable)) => style.refuse(unavailable),
    }
}

impl<S: Service<Request>, Request, Style, K, I, F, R, Q> fmt::Debug
    for ResponseFuture<S, Request, Style, K, I, F, R, Q>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
