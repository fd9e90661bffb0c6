//! The attempts of a hedged call, which run side by side.
//!
//! The first attempt is the call's own, so a call that needs no hedge allocates nothing. Each further
//! one has gates of its own. The first success wins. To the retry, the whole race is one attempt.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::time::Instant;

use super::alarm::Alarm;
use super::attempt::Stage;
use super::context::Deadline;
use super::driver::Call;
use super::gate::Gate;
use super::policies::Policies;
use super::state::CallState;
use crate::outcome::classifier::Classifier;
use crate::outcome::failure_text::{Describe, Remarks};
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};
use crate::policy::hedge::Hedger;
use crate::policy::timeout::Timer;
use crate::util::clock;

pin_project_lite::pin_project! {
    struct Runner<F> {
        // `None` before its start, and after its end.
        #[pin]
        body: Option<F>,
        #[pin]
        alarm: Alarm,
    }
}

impl<F: Future> Runner<F> {
    fn new() -> Self {
        Self { body: None, alarm: Alarm::default() }
    }

    fn poll(
        self: Pin<&mut Self>,
        call: &mut Call<impl Policies, impl Gate>,
        context: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        let this = self.project();
        let Some(body) = this.body.as_pin_mut() else { return Poll::Pending };
        call.poll_run(body, this.alarm, context)
    }

    /// Drops its body, and tells whether it had one.
    fn stop(self: Pin<&mut Self>) -> bool {
        let mut body = self.project().body;
        let was_running = body.is_some();
        body.set(None);
        was_running
    }
}

/// A further attempt. Its body comes first, so that it is dropped before its permits are freed.
type Rival<P, G, F> = (Pin<Box<Runner<F>>>, Call<P, G>);

pin_project_lite::pin_project! {
    /// It is driven in a loop: [`start`](Self::start) a body if it [wants](Self::wants_body) one, wait
    /// for the [`next`](Self::next) event, and [`finish`](Self::finish) that with no `await` between.
    pub struct Race<'a, P: Policies, G: Gate, M, F, T, E> {
        #[pin]
        first: Runner<F>,
        rivals: Vec<Rival<P, G, F>>,
        #[pin]
        alarm: Alarm,
        hedger: &'a Hedger,
        make_gates: M,
        wants_body: bool,
        // The attempt that has just ended. The first is zero.
        ended: usize,
        // When the first body began to wait.
        began: Option<Instant>,
        // When the next attempt starts, if one may.
        due: Option<Instant>,
        // The answer if no attempt succeeds: an ignored error, or else the first attempt's failure.
        otherwise: Option<(Outcome<T, E>, Handling)>,
    }
}

impl<'a, P: Policies, G: Gate, M, F: Future, T, E> Race<'a, P, G, M, F, T, E> {
    /// For one attempt of a call. `make_gates` gives [`Self::next`] the gates of each further attempt.
    pub fn new(hedger: &'a Hedger, make_gates: M) -> Self {
        hedger.begin();
        Self {
            first: Runner::new(),
            rivals: Vec::new(),
            alarm: Alarm::default(),
            hedger,
            make_gates,
            wants_body: true,
            ended: 0,
            began: None,
            due: None,
            otherwise: None,
        }
    }

    /// Whether an attempt is waiting for [`Self::start`].
    pub fn wants_body(&self) -> bool {
        self.wants_body
    }

    /// Gives that attempt its body.
    pub fn start(self: Pin<&mut Self>, body: F) {
        let this = self.project();
        let runner = this.rivals.last_mut().map_or(this.first, |(runner, _)| runner.as_mut());
        runner.project().body.set(Some(body));
        *this.wants_body = false;
    }

    /// The same for a body that runs the user's code as it is made, which may open a span.
    pub(crate) fn start_with(self: Pin<&mut Self>, call: &Call<P, G>, body: impl FnOnce() -> F) {
        let call = self.rivals.last().map_or(call, |(_, rival)| rival);
        let _span = call.state.attempt.trace.entered();
        self.start(body());
    }

    /// Waits until an attempt ends, and gives its result if it has one. It also ends when a further
    /// attempt is admitted.
    pub fn next(
        mut self: Pin<&mut Self>,
        call: &mut Call<P, G>,
    ) -> impl Future<Output = Option<F::Output>>
    where
        P: Copy,
        M: Fn() -> G,
    {
        poll_fn(move |context| {
            let result = ready!(self.as_mut().poll_next(call, context));
            if self.wants_body {
                let gates = (self.make_gates)();
                if !self.as_mut().admit(call, call.policies, gates) {
                    self.as_mut().decline();
                    return Poll::Pending;
                }
            }
            Poll::Ready(result)
        })
    }

    /// The same, but it ends when a further attempt is due, and leaves it to the caller to
    /// [`admit`](Self::admit) that.
    pub fn next_or_due(
        mut self: Pin<&mut Self>,
        call: &mut Call<P, G>,
    ) -> impl Future<Output = Option<F::Output>> {
        poll_fn(move |context| self.as_mut().poll_next(call, context))
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        call: &mut Call<P, G>,
        context: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        let this = self.as_mut().project();
        call.enter();
        if let Poll::Ready(result) = this.first.poll(call, context) {
            *this.ended = 0;
            return Poll::Ready(result);
        }
        for (number, (runner, rival)) in (1..).zip(this.rivals) {
            if let Poll::Ready(result) = runner.as_mut().poll(rival, context) {
                *this.ended = number;
                return Poll::Ready(result);
            }
        }
        if this.began.is_none() && call.state.attempt.has_been_pending {
            this.hedger.note_waiting();
            let now = *this.began.insert(clock::now());
            *this.due = this.hedger.after().map(|after| now + after);
        }
        let is_due = this.due.is_some_and(|due| this.alarm.poll(context, || due).is_ready());
        if !is_due {
            return Poll::Pending;
        }
        (*this.due, *this.wants_body) = (None, true);
        Poll::Ready(None)
    }

    /// Gives the attempt that wants a body its policies and gates, and tells whether it may start.
    pub fn admit(self: Pin<&mut Self>, call: &mut Call<P, G>, policies: P, gates: G) -> bool {
        if self.began.is_some() {
            let has_time = !policies.set().timeout.is_some_and(Timer::leaves_no_time);
            return has_time && !gates.is_strained() && self.admit_rival(call, policies, gates);
        }
        call.aim(policies, gates);
        true
    }

    /// Goes on without the attempt that is due, and without any further one.
    pub(super) fn decline(self: Pin<&mut Self>) {
        *self.project().wants_body = false;
    }

    /// A further attempt never queues. After one that is denied, the race wants no other.
    #[cold]
    fn admit_rival(self: Pin<&mut Self>, call: &mut Call<P, G>, policies: P, gates: G) -> bool {
        let this = self.project();
        let number = u32::try_from(this.rivals.len() + 2).unwrap_or(u32::MAX);
        if call.state.attempt.earliest_deadline().is_some_and(Deadline::has_passed)
            || !this.hedger.allows(number)
        {
            *this.wants_body = false;
            return false;
        }
        let state = CallState::new(&());
        let mut rival = Call { policies, gates, state };
        let (set, attempt) = (rival.policies.set(), &mut rival.state.attempt);
        attempt.deadline = call.state.attempt.deadline;
        attempt.enter(set, &mut rival.gates, true);
        if matches!(attempt.stage, Stage::Queued) {
            attempt.exit(&set, &mut rival.gates, OutcomeKind::Refused, Remarks::default());
            this.hedger.refund();
            return false;
        }
        // Each attempt's work may have been done by another.
        (attempt.is_repeated, call.state.attempt.is_repeated) = (true, true);
        attempt.trace.begin_attempt(&this.hedger.reporter, number, None);
        this.rivals.push((Box::pin(Runner::new()), rival));
        *this.due = this.hedger.after().map(|after| clock::now() + after);
        this.hedger.announce(number);
        true
    }

    /// Takes what [`Self::next`] gave. If that decides the race, it finishes the attempt of `call`.
    #[inline]
    pub fn finish(
        self: Pin<&mut Self>,
        call: &mut Call<P, G>,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Option<Outcome<T, E>> {
        if self.rivals.is_empty() && !self.wants_body {
            let this = self.project();
            this.first.stop();
            let outcome = call.finish(rules, describe, result);
            this.hedger.end_first(*this.began, !matches!(outcome, Outcome::Failed(_)));
            return Some(outcome);
        }
        let (outcome, handling) = self.decide(call, result, rules, describe)?;
        let Call { policies, gates, state } = call;
        if let Outcome::Success(_) = outcome {
            state.account(policies.set(), OutcomeKind::Success);
        } else {
            state.repeat_or_end(&policies.set(), gates, &outcome, handling, rules, describe);
        }
        Some(outcome)
    }

    /// The same, but it leaves open what becomes of the call.
    pub(super) fn decide(
        self: Pin<&mut Self>,
        call: &mut Call<P, G>,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Option<(Outcome<T, E>, Handling)> {
        let mut this = self.project();
        if *this.wants_body {
            return None;
        }
        let is_first_running = this.first.body.is_some();
        let (runner, ended) = match this.ended.checked_sub(1).map(|index| &mut this.rivals[index]) {
            Some((runner, rival)) => (runner.as_mut(), rival),
            None => (this.first.as_mut(), &mut *call),
        };
        runner.stop();
        let is_too_late =
            result.is_none() && ended.state.attempt.deadline.is_some_and(Deadline::has_passed);
        let (outcome, handling) = ended.end_attempt(result, rules, describe);
        let heard = ended.state.attempt.listener.heard;
        call.state.attempt.listener.heard |= heard;

        let is_failure = matches!(outcome, Outcome::Failed(_));
        if *this.ended == 0 || is_first_running && outcome.kind() == OutcomeKind::Success {
            this.hedger.end_first(*this.began, !is_failure);
        }
        if outcome.kind() == OutcomeKind::Success {
            if *this.ended > 0 {
                this.hedger.count_win();
            }
            dismiss(this.first, this.rivals, call);
            call.state.attempt.stage = Stage::Outside;
            return Some((outcome, handling));
        }

        // An ignored error does not win: "already exists" may be the work of an attempt that is about
        // to succeed. But no further attempt starts, as trying again is the retry's job.
        *this.due = None;
        let has_ignored = matches!(this.otherwise, Some((Outcome::Ignored(_), _)));
        if !has_ignored && (!is_failure || *this.ended == 0 || is_too_late) {
            *this.otherwise = Some((outcome, handling));
        }
        let is_running =
            this.first.body.is_some() || this.rivals.iter().any(|(it, _)| it.body.is_some());
        let decided = this.otherwise.take_if(|_| is_too_late || !is_running)?;
        dismiss(this.first, this.rivals, call);
        Some(decided)
    }
}

/// Drops the attempts that are still running.
fn dismiss<P: Policies, G: Gate, F: Future>(
    first: Pin<&mut Runner<F>>,
    rivals: &mut Vec<Rival<P, G, F>>,
    call: &mut Call<P, G>,
) {
    if rivals.is_empty() {
        return;
    }
    // The call must hear of the critical calls that are dropped with them.
    let listener = &mut call.state.attempt.listener;
    let (was_running, ()) = listener.hear(true, || (first.stop(), rivals.clear()));
    listener.end_attempt();
    if was_running {
        call.state.attempt.abandon(&call.policies.set(), &mut call.gates);
    }
}
