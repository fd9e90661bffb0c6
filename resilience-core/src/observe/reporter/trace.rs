//! The `tracing` spans of a call: one for each wait, and one for each attempt after the first.

use std::mem::ManuallyDrop;

use tracing::field::Empty;
use tracing::level_filters::LevelFilter;
use tracing::span::EnteredSpan;
use tracing::{Level, Span, info_span};

use super::Reporter;
use super::log::Logging;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::ErrorText;
use crate::policy::kind::PolicyKind;

/// The open spans of one attempt. For a healthy call it is a null pointer.
///
/// The end of each attempt empties it, so a healthy call need not check it again as it is dropped.
#[derive(Default)]
pub(crate) struct Trace(ManuallyDrop<Option<Box<Spans>>>);

struct Spans {
    /// Each policy counts its own attempts, as it does in the log.
    number: u32,
    /// `None` in the first attempt, and during the delay before a later one.
    attempt: Option<Span>,
    wait: Option<(Instance, Span)>,
}

type Instance = (PolicyKind, &'static str);

/// The instance that an attempt is queued at, and the key.
pub type Queue<'a> = (&'a Reporter, Option<&'a str>);

impl Trace {
    /// Begins the delay before attempt `number` of a retry, which `error` has caused.
    pub(crate) fn begin_delay(&mut self, retry: &Reporter, number: u32, error: ErrorText<'_>) {
        if let Some(spans) = self.spans(number) {
            spans.begin_wait((retry, None), Some(error));
        }
    }

    /// Ends that delay, if it is in one, and begins the attempt.
    pub(crate) fn end_delay(&mut self) {
        if let Some(spans) = self.0.as_mut()
            && let Some((retry, delay)) = spans.wait.take()
        {
            close(delay, "elapsed", None);
            spans.begin_attempt(retry, None);
        }
    }

    /// Begins attempt `number` of a failover or a hedge. `error` is the failure that has caused it.
    pub(crate) fn begin_attempt(
        &mut self,
        by: &Reporter,
        number: u32,
        error: Option<ErrorText<'_>>,
    ) {
        if let Some(spans) = self.spans(number) {
            spans.begin_attempt(instance(by), error);
        }
    }

    /// The attempt must wait in this queue, where it may have been before.
    #[cold]
    pub(crate) fn wait_in(&mut self, queue: Queue<'_>) {
        if let Some(spans) = self.spans(1).filter(|spans| spans.wait.is_none()) {
            spans.begin_wait(queue, None);
        }
    }

    /// The gates have been asked. Unless the attempt still stands in the same `queue`, it has passed that.
    #[cold]
    pub(crate) fn advance_to(&mut self, queue: Option<Queue<'_>>) {
        let Some(spans) = self.0.as_mut() else { return };
        let now = queue.map(|(reporter, _)| instance(reporter));
        let Some((_, wait)) = spans.wait.take_if(|(before, _)| Some(*before) != now) else {
            return;
        };
        if spans.attempt.is_none() {
            *self.0 = None;
        }
        close(wait, "admitted", None);
    }

    /// Ends the attempt, and the wait that it is in.
    #[cold]
    #[inline(never)]
    pub(crate) fn end(
        &mut self,
        outcome: OutcomeKind,
        error: Option<ErrorText<'_>>,
        key: Option<&str>,
    ) {
        let Some(spans) = self.0.take() else { return };
        let outcome = match outcome {
            OutcomeKind::Success => "success",
            // With an error, it is a failure that only the breaker ignores.
            OutcomeKind::Ignored if error.is_none() => "ignored",
            OutcomeKind::Failure | OutcomeKind::Ignored => "failure",
            OutcomeKind::TimedOut => "timed_out",
            OutcomeKind::Refused => "refused",
            OutcomeKind::Dropped => "cancelled",
        };
        if let Some((_, wait)) = spans.wait {
            close(wait, outcome, error);
        }
        if let Some(attempt) = spans.attempt {
            attempt.record("key", key);
            close(attempt, outcome, error);
        }
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Makes the attempt's span the current one, until [`Self::exit`]. A guard would make every future
    /// larger, and the attempt calls that after a panic too.
    #[cold]
    #[inline(never)]
    pub(crate) fn enter(&self) {
        self.attempt().map(|span| span.with_subscriber(|(id, dispatch)| dispatch.enter(id)));
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn exit(&self) {
        self.attempt().map(|span| span.with_subscriber(|(id, dispatch)| dispatch.exit(id)));
    }

    /// The same with a guard, for steps outside the body.
    #[inline]
    pub(crate) fn entered(&self) -> Option<EnteredSpan> {
        self.attempt().map(|span| span.clone().entered())
    }

    #[inline]
    fn attempt(&self) -> Option<&Span> {
        self.0.as_ref()?.attempt.as_ref()
    }

    /// Those that are open, or else new ones for attempt `number` if a subscriber may want them.
    ///
    /// With no subscriber, `tracing` would hand each span to a logger of the `log` crate, unthrottled. A
    /// subscriber that exports through protected code must get no spans of that, or it would never end.
    fn spans(&mut self, number: u32) -> Option<&mut Spans> {
        if self.0.is_none() && Level::INFO <= LevelFilter::current() && !Logging::enter().is_nested
        {
            *self.0 = Some(Box::new(Spans { number, attempt: None, wait: None }));
        }
        self.0.as_deref_mut()
    }
}

impl Spans {
    fn begin_wait(&mut self, (at, key): Queue<'_>, previous: Option<ErrorText<'_>>) {
        let (_logging, (policy, name)) = (Logging::enter(), instance(at));
        let _parent = self.attempt.as_ref().map(Span::enter);
        let span = info_span!(
            target: "resilience",
            "resilience.wait",
            policy = policy.as_str(),
            name,
            key,
            attempt = i64::from(self.number),
            previous_error = previous.map(|text| text()),
            outcome = Empty,
            error = Empty,
        );
        self.wait = Some(((policy, name), span));
    }

    fn begin_attempt(&mut self, (policy, name): Instance, previous: Option<ErrorText<'_>>) {
        let _logging = Logging::enter();
        self.attempt = Some(info_span!(
            target: "resilience",
            "resilience.attempt",
            policy = policy.as_str(),
            name,
            key = Empty,
            attempt = i64::from(self.number),
            previous_error = previous.map(|text| text()),
            outcome = Empty,
            error = Empty,
        ));
    }
}

fn instance(reporter: &Reporter) -> Instance {
    (reporter.logger.policy, reporter.name())
}

fn close(span: Span, outcome: &'static str, error: Option<ErrorText<'_>>) {
    if span.is_disabled() {
        return;
    }
    let _logging = Logging::enter();
    // `tracing-opentelemetry` dates the end of a span by its last exit, not by its drop.
    span.entered().record("outcome", outcome).record("error", error.map(|text| text()));
}
