//! What a contender must reach in the troubles, in percent.

use super::contenders::{ADAPTIVE, BREAKER, Contender, NOTHING};
use super::weather::{Kind, Outcome, Trouble};

/// The most hopeless calls that may be sent.
const WASTE: [(&str, f64); 3] =
    [("down 70 s", 5.0), ("hangs", 10.0), ("hangs, callers wait", 10.0)];

const HEDGE_BUDGET: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Floors {
    contender: Contender,
    /// `None` for one that cannot help in an overload, and must only do no harm.
    overload: Option<f64>,
    mean: f64,
    slack: f64,
}

pub const ALONE: Floors = Floors { contender: BREAKER, overload: None, mean: 85.0, slack: 0.0 };
pub const WITH_ADAPTIVE: Floors =
    Floors { contender: ADAPTIVE, overload: Some(90.0), mean: 97.0, slack: 0.0 };

impl Floors {
    pub fn for_contender(self, contender: Contender) -> Self {
        Self { contender, ..self }
    }

    pub fn eased_by(self, slack: f64) -> Self {
        Self { slack, ..self }
    }

    /// Plays the troubles, and describes each floor that is missed.
    pub fn misses(self, troubles: &[Trouble], seed: u64) -> Vec<String> {
        self.play(troubles, seed).1
    }

    pub fn misses_with_mean(self, troubles: &[Trouble], seed: u64) -> Vec<String> {
        let (outcomes, mut misses) = self.play(troubles, seed);
        let (name, mean) = (self.contender.name, mean(&outcomes));
        println!("{name}, seed {seed}: mean {mean:.1}");
        if mean < self.mean - self.slack {
            misses.push(format!("{name}, seed {seed}: the mean is {mean:.1}"));
        }
        misses
    }

    fn play(self, troubles: &[Trouble], seed: u64) -> (Vec<Outcome>, Vec<String>) {
        let (mut outcomes, mut misses) = (Vec::new(), Vec::new());
        for &trouble in troubles {
            let outcome = self.contender.play_trouble(trouble, seed);
            let which = format!("{}, {}, seed {seed}", self.contender.name, trouble.name);
            let floor = self.served(trouble, seed) - self.slack;
            if outcome.served < floor {
                misses.push(format!("{which}: served {:.1}, below {floor:.1}", outcome.served));
            }
            if outcome.score.hedged > HEDGE_BUDGET {
                misses.push(format!("{which}: hedged {:.1} of the calls", outcome.score.hedged));
            }
            if let Some((_, most)) = WASTE.iter().find(|(name, _)| *name == trouble.name)
                && let Some(wasted) = outcome.wasted.filter(|&wasted| wasted > most + self.slack)
            {
                misses.push(format!("{which}: sent {wasted:.1} of the hopeless calls"));
            }
            outcomes.push(outcome);
        }
        (outcomes, misses)
    }

    fn served(self, trouble: Trouble, seed: u64) -> f64 {
        let unprotected = || NOTHING.play_trouble(trouble, seed).served;
        match trouble.kind {
            Kind::Harmless => 95.0,
            Kind::Outage => 80.0,
            Kind::Overload => self.overload.unwrap_or_else(|| unprotected() - 3.0),
            Kind::Awkward => 0.8 * unprotected(),
        }
    }
}

pub fn mean(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|outcome| outcome.served).sum::<f64>()
        / f64::from(u32::try_from(outcomes.len()).unwrap())
}
