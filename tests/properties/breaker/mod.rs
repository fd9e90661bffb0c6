//! A real breaker and the model go through the same steps, and must agree after each.

mod model;
mod steps;

use model::{Admission, Counters, Model, Settings};
use resilience_core::{CircuitBreaker, EventKind, Events, Mode, State, circuit_breaker, registry};
use steps::Step;

use crate::caller::{Body, Caller, Ending, Error};
use crate::cases::{Case, configure, for_each_case, millis, pass, settle};

#[circuit_breaker(name = "modelled", ignore = |error| matches!(error, Error::Ignored))]
async fn guarded(body: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    body.await
}

async fn nesting(inner: Ending, body: Body) -> Result<(), Error> {
    let result = match inner {
        Ending::Success => Ok(()),
        Ending::Ignored => Err(Error::Ignored),
        _ => Err(Error::Failed),
    };
    let _ = guarded(std::future::ready(result)).await;
    body.run().await
}

struct Pair {
    real: CircuitBreaker,
    model: Model,
    running: Vec<(Caller, Admission)>,
    events: Events,
    transitions: Vec<(State, State)>,
}

impl Pair {
    /// Both, after a random history.
    async fn after_history(case: &mut Case, steps: usize) -> Self {
        let settings = Settings::random(case);
        case.note(&settings);
        configure(&settings.to_toml());
        let mut pair = Self {
            real: registry().circuit_breaker("modelled").unwrap(),
            model: Model::new(settings),
            running: Vec::new(),
            events: registry().subscribe(),
            transitions: Vec::new(),
        };
        let trouble = case.pick(&[5, 30, 60, 90]);
        // Looking brings a breaker up to date, which would hide a call's failure to do so.
        let curiosity = case.pick(&[0, 10, 100]);
        for _ in 0..steps {
            let step = Step::random(case, pair.model.settings, pair.running.len(), trouble);
            pair.take(case, step).await;
            if case.chance(curiosity) {
                pair.compare();
            }
        }
        pair
    }

    async fn take(&mut self, case: &mut Case, step: Step) {
        case.note(&step);
        match step {
            Step::Start => _ = self.start(None).await,
            Step::Nest(inner) => _ = self.start(Some(inner)).await,
            Step::End(position, ending) => self.end(position, ending).await,
            Step::Call(ending) => {
                if self.start(None).await {
                    self.end(self.running.len() - 1, ending).await;
                }
            }
            Step::Pass(time) => {
                pass(time).await;
                self.model.pass(time);
            }
            Step::ByHand(mode) => {
                match mode {
                    Some(Mode::ForcedOpen) => self.real.force_open(),
                    Some(Mode::Disabled) => self.real.disable(),
                    Some(Mode::MetricsOnly) => self.real.metrics_only(),
                    _ => self.real.reset(),
                }
                self.model.set_by_hand(mode);
            }
            Step::Configure(settings) => {
                configure(&settings.to_toml());
                self.model.configure(settings);
            }
        }
        self.collect_events();
    }

    /// Tells whether the call was admitted.
    async fn start(&mut self, inner: Option<Ending>) -> bool {
        let caller = match inner {
            Some(inner) => Caller::spawn(|body| guarded(nesting(inner, body))),
            None => Caller::spawn(|body| guarded(body.run())),
        };
        settle().await;

        let expected = self.model.admit(None);
        let wait = caller.refused().map(|(_, refusal)| refusal.retry_after().map(millis));
        assert_eq!(wait, expected.err(), "the refusal, with its wait");
        assert_eq!(caller.started().is_some(), expected.is_ok(), "whether the body ran");
        let Ok(admission) = expected else { return false };
        if let Some(ending) = inner
            && let Ok(nested) = self.model.admit(Some(admission))
        {
            self.model.end(nested, ending);
        }
        self.running.push((caller, admission));
        true
    }

    async fn end(&mut self, position: usize, ending: Ending) {
        let (caller, admission) = self.running.remove(position);
        caller.end(ending);
        settle().await;
        self.model.end(admission, ending);
    }

    fn collect_events(&mut self) {
        while let Some(event) = self.events.try_recv().unwrap() {
            if let EventKind::StateChanged { from, to, .. } = event.kind {
                self.transitions.push((from, to));
            }
        }
    }

    fn compare(&mut self) {
        let real = self.real.snapshot();
        self.collect_events();
        let model = &self.model;
        assert_eq!(real.state, model.state);
        assert_eq!(real.cooldown_left.map(millis), model.cooldown_left());
        assert_eq!(self.transitions, model.transitions);

        let counters = Counters {
            successes: real.successes,
            failures: real.failures,
            ignored: real.ignored,
            dropped: real.dropped,
            rejected: real.rejected,
        };
        assert_eq!(counters, model.counters);

        if !matches!(model.state, State::Open | State::HalfOpen) {
            let window = model.window();
            let failures = window.iter().filter(|call| call.failed).count();
            let slow = window.iter().filter(|call| call.slow).count();
            assert_eq!(
                [real.window_calls, real.window_failures, real.window_slow_calls],
                [window.len(), failures, slow].map(|count| count as u64),
                "the window's calls, failures and slow calls"
            );
        }
    }
}

#[test]
fn a_breaker_does_what_the_model_does() {
    for_each_case(async |case| Pair::after_history(case, 200).await.compare());
}

#[test]
fn from_any_state_a_healthy_dependency_leads_back_to_closed() {
    for_each_case(async |case| {
        let steps = case.rng.usize(..80);
        let mut pair = Pair::after_history(case, steps).await;
        // Only a hold is lifted. The calls that are running hang for ever.
        let settings = Settings { mode: Mode::Auto, ..pair.model.settings };
        pair.take(case, Step::Configure(settings)).await;
        if pair.model.by_hand.is_some() {
            pair.take(case, Step::ByHand(None)).await;
        }

        // Old failures can still lose one verdict, so it may take two rounds.
        for _ in 0..2 {
            pair.take(case, Step::Pass(Settings::LONGEST_WAIT)).await;
            for _ in 0..Settings::MOST_CALLS {
                pair.take(case, Step::Call(Ending::Success)).await;
            }
        }

        let recovered = pair.real.snapshot();
        assert_eq!((recovered.state, recovered.window_failures), (State::Closed, 0));
    });
}
