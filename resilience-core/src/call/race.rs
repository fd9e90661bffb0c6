//! The attempts of a hedged call, which run side by side.
//!
//! A race is the body of the call that has the retry and the fallback. Each runner is a call of its
//! own, through the gates. The first lives here, so a call that needs no hedge allocates nothing.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::Instant;

use super::alarm::Alarm;
use super::callers;
use super::cutoff::{self, Deadline};
use super::driver::Call;
use super::lineup::{Lineup, Policies};
use crate::outcome::Outcome;
use crate::outcome::classifier::Classifier;
use crate::outcome::failure_text::Describe;
use crate::policy::bulkhead::Pool;
use crate::policy::hedge::Hedger;
use crate::util::clock;

/// Gates that a race's runners pass, as the call around it knows them.
pub struct Around<G>(pub G);

impl<G: Policies> Policies for Around<G> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        let gates = self.0.lineup();
        (lineup.runners_breaker, lineup.total) = (gates.circuit_breaker, gates.total);
    }
}

/// One runner's gates. Only the first can ride on a caller, which holds one ticket, turn and permit.
struct Lane<G> {
    gates: G,
    is_hedge: bool,
}

impl<G: Policies> Policies for Lane<G> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.is_full = self.is_hedge;
        self.gates.join(lineup);
        // The call around the race keeps that.
        lineup.total = None;
    }
}

pin_project_lite::pin_project! {
    struct Runner<G: Policies, F> {
        // Before `call`, so that it is dropped before its permit is freed. `None` before its start, and
        // after its end.
        #[pin]
        body: Option<F>,
        #[pin]
        alarm: Alarm,
        call: Call<Lane<G>>,
    }
}

impl<G: Policies, F: Future> Runner<G, F> {
    fn new(call: Call<Lane<G>>) -> Self {
        Self { body: None, alarm: Alarm::new(), call }
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<F::Output>> {
        let this = self.project();
        let Some(body) = this.body.as_pin_mut() else { return Poll::Pending };
        this.call.poll_run(body, this.alarm, context)
    }

    fn is_running(&self) -> bool {
        self.body.is_some()
    }

    /// Drops a loser.
    fn dismiss(self: Pin<&mut Self>) {
        if self.is_running() {
            let mut this = self.project();
            this.body.set(None);
            this.call.end_early();
        }
    }
}

/// What a race waits for.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// A body for its newest runner.
    Body,
    /// A result, or the time for a hedge.
    Event,
    /// The verdict on this runner. The first is zero.
    OutcomeKind(usize),
}

pin_project_lite::pin_project! {
    /// It is driven in a loop: [`start`](Self::start) a body if it [wants](Self::wants_body) one, wait
    /// for the [`next`](Self::next) event, and have that [judged](Self::judge) with no `await` between.
    pub struct Race<'a, G: Policies, F, T, E> {
        #[pin]
        first: Runner<G, F>,
        hedges: Vec<Pin<Box<Runner<G, F>>>>,
        #[pin]
        alarm: Alarm,
        hedger: &'a Hedger,
        gates: G,
        deadline: Option<Deadline>,
        next: Next,
        // When the first body began to wait.
        began: Option<Instant>,
        // When the next hedge starts, if one may.
        due: Option<Instant>,
        first_failure: Option<Outcome<T, E>>,
    }
}

impl<'a, G: Policies + Copy, F: Future, T, E> Race<'a, G, F, T, E> {
    /// For one attempt of `call`, whose policies are [`Around`] these `gates`.
    pub fn new(hedger: &'a Hedger, gates: G, call: &Call<impl Policies>) -> Self {
        let deadline = call.deadline();
        hedger.begin();
        Self {
            first: Runner::new(Call::sharing(deadline, Lane { gates, is_hedge: false })),
            hedges: Vec::new(),
            alarm: Alarm::new(),
            hedger,
            gates,
            deadline,
            next: Next::Body,
            began: None,
            due: None,
            first_failure: None,
        }
    }

    /// Whether an attempt is waiting for [`Self::start`].
    pub fn wants_body(&self) -> bool {
        self.next == Next::Body
    }

    /// Gives that attempt its body.
    pub fn start(self: Pin<&mut Self>, body: F) {
        let this = self.project();
        let runner = this.hedges.last_mut().map_or(this.first, Pin::as_mut);
        runner.project().body.set(Some(body));
        *this.next = Next::Event;
    }

    /// Waits until a runner ends, and gives its result if it has one. It also ends when a hedge is
    /// admitted, or the `total` of the `call` around it is up.
    pub async fn next(
        mut self: Pin<&mut Self>,
        call: &mut Call<impl Policies>,
    ) -> Option<F::Output> {
        call.run(poll_fn(|context| self.as_mut().poll_next(context))).await.flatten()
    }

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<F::Output>> {
        let mut this = self.as_mut().project();
        // Each attempt's work may have been done by another.
        let is_repeating = !this.hedges.is_empty();
        let runners =
            std::iter::once(this.first.as_mut()).chain(this.hedges.iter_mut().map(Pin::as_mut));
        for (index, runner) in runners.enumerate() {
            if let Poll::Ready(result) =
                callers::repeating_if(is_repeating, || runner.poll(context))
            {
                *this.next = Next::OutcomeKind(index);
                return Poll::Ready(result);
            }
        }
        if this.began.is_none() && this.first.call.is_waiting_in_body() {
            this.hedger.note_waiting();
            let now = *this.began.insert(clock::now());
            *this.due = this.hedger.after().map(|after| now + after);
        }
        let is_due = this.due.is_some_and(|due| this.alarm.poll(context, || due).is_ready());
        if is_due && self.admit_hedge() { Poll::Ready(None) } else { Poll::Pending }
    }

    /// After one that is denied or refused, the call gets no other.
    #[cold]
    fn admit_hedge(self: Pin<&mut Self>) -> bool {
        let this = self.project();
        *this.due = None;
        let attempt = u32::try_from(this.hedges.len() + 2).unwrap_or(u32::MAX);
        let Lineup { circuit_breaker, bulkhead, .. } = this.gates.full_lineup();
        if circuit_breaker.is_some_and(|breaker| !breaker.admits_all())
            || bulkhead.is_some_and(Pool::is_limiting)
            || cutoff::current().is_some_and(Deadline::has_passed)
            || !this.hedger.allows(attempt)
        {
            return false;
        }
        let lane = Lane { gates: *this.gates, is_hedge: true };
        let Some(call) = Call::sharing(*this.deadline, lane).admit_if_free() else {
            this.hedger.refund();
            return false;
        };
        this.hedges.push(Box::pin(Runner::new(call)));
        *this.due = this.hedger.after().map(|after| clock::now() + after);
        *this.next = Next::Body;
        this.hedger.announce(attempt);
        true
    }

    /// Takes what [`Self::next`] gave. If that decides the race, it finishes the attempt of `call`.
    pub fn judge(
        mut self: Pin<&mut Self>,
        call: &mut Call<impl Policies>,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Option<Outcome<T, E>> {
        let (is_too_late, outcome) = match self.next {
            Next::OutcomeKind(index) => {
                (false, self.as_mut().record(index, result, rules, describe))
            }
            next => (next == Next::Event, None),
        };
        if outcome.is_none() && !is_too_late {
            call.suspend();
            return None;
        }
        let this = self.project();
        this.first.dismiss();
        this.hedges.iter_mut().for_each(|hedge| hedge.as_mut().dismiss());
        Some(call.finish_judged(outcome, rules, describe))
    }

    /// Records a runner that has ended, and gives the outcome of the race if that decides it.
    fn record(
        self: Pin<&mut Self>,
        index: usize,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Option<Outcome<T, E>> {
        let mut this = self.project();
        *this.next = Next::Event;
        let runner = match index.checked_sub(1) {
            None => this.first.as_mut(),
            Some(hedge) => this.hedges[hedge].as_mut(),
        };
        let mut runner = runner.project();
        runner.body.set(None);
        let outcome = runner.call.finish(result, rules, describe);

        if let Outcome::Failed(_) = outcome {
            // A dependency that fails gets no more. Trying again is the retry's job.
            *this.due = None;
            if index == 0 {
                // It has earned its share, and gives no sample that would date it.
                if this.began.is_some() {
                    this.hedger.date_calls();
                }
                *this.first_failure = Some(outcome);
            }
            let is_over = !this.hedges.iter().any(|hedge| hedge.is_running());
            return this.first_failure.take_if(|_| is_over);
        }
        if let Some(began) = this.began.filter(|_| this.first_failure.is_none()) {
            this.hedger.learn(clock::now() - began);
        }
        if index > 0 {
            this.hedger.count_win();
        }
        Some(outcome)
    }
}
