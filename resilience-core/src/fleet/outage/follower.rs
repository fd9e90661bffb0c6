//! One replica's part in one breaker's outage. It lives inside the breaker, and does no I/O.
//!
//! ```text
//!           two replicas vote            the reports open it             a probe passes
//!   calm ───────────────────▶ voting ───────────────────────▶ open ───────────────────▶ calm
//!                          all report                    one probes at a time      all may probe
//! ```
//!
//! In each round it first plans an action for the server, and then hears the answer and the notice.

use std::mem::take;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::recent::{Calls, Recent, Spans};
use crate::fleet::time::{Time, millis};
use crate::policy::circuit_breaker::follower;
use crate::policy::circuit_breaker::machine::fleet::{Directive, Observation, Phase};
use crate::policy::circuit_breaker::state::Reason;
use crate::util::clock::{Nanos, SECOND, nanos};

/// A breaker that the fleet stops holding, as when the server is lost, probes by itself after this long.
const HOLD: Nanos = 2 * SECOND;
/// Only a replica that has refused a call within this time asks for the turn to probe.
const JUST_NOW: Nanos = 2 * SECOND;
/// An open breaker votes, and is followed, for this long after it last refused a call.
const VOTES_FOR: Nanos = 5 * SECOND;
const FOLLOWED_FOR: Nanos = 60 * SECOND;
/// A replica whose trouble is so much older than the fleet's may have a broken network.
const OLDER: Nanos = 5 * SECOND;
const FIRST_COOLDOWN: Duration = Duration::from_millis(500);
/// The replicas that want the turn spread their requests, by this much for each and at most by [`JUST_NOW`].
const SPREAD: Nanos = SECOND / 50;

/// What the server says of a breaker in trouble: that there is a vote, or with `voters` an outage.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Notice {
    since: Time,
    pub(super) ends: Time,
    voters: Option<u32>,
    #[serde(default)]
    replicas: u32,
}

/// What a replica tells the server, or asks of it. Durations are in milliseconds.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Action {
    /// With a rule, it is a vote.
    Report {
        spans: Spans,
        has_traffic: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        rule: Option<Rule>,
    },
    /// For the turn to probe, which it gets in any case once that is overdue by its `patience`.
    Ask {
        is_suspect: bool,
        patience: u64,
    },
    Probing,
    /// A suspect's failure sets no cooldown for the others.
    Failed {
        #[serde(skip_serializing_if = "Option::is_none")]
        cooldown: Option<u64>,
    },
    Recovered,
}

#[derive(Debug, Serialize)]
pub(super) struct Rule {
    min_calls: u32,
    failure_rate: u32,
    cooldown: u64,
}

#[derive(Debug, Default)]
pub(in crate::fleet) struct Follower {
    /// Since the last round.
    calls: Calls,
    was_wanted: bool,
    /// Whether its own calls opened it, after the fleet last told it anything.
    has_own_evidence: bool,
    held_until: Nanos,
    recent: Recent,
    wanted_at: Option<Nanos>,
    tripped_since: Option<Nanos>,
    has_notice: bool,
    role: Option<Role>,
}

/// Its part in the fleet's outage.
#[derive(Debug)]
struct Role {
    /// It tells one outage from another.
    since: Time,
    /// It was in trouble before the others, so its failures may be its own.
    is_suspect: bool,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Waiting { asks_at: Nanos },
    Asking,
    Probing,
    Recovered,
}

impl follower::Follower for Follower {
    fn record(&mut self, calls: u64, failures: u64) {
        self.calls = Calls(self.calls.0 + calls, self.calls.1 + failures);
    }

    fn note_demand(&mut self) {
        self.was_wanted = true;
    }

    fn note_opening(&mut self) {
        (self.has_own_evidence, self.held_until) = (true, 0);
    }

    fn held_until(&self) -> Nanos {
        self.held_until
    }
}

impl Follower {
    pub(super) fn plan(&mut self, seen: &Observation) -> Option<Action> {
        let now = seen.now;
        let has_new_failures = self.calls.1 > 0;
        self.recent.add(take(&mut self.calls), now);
        self.wanted_at = take(&mut self.was_wanted).then_some(now).or(self.wanted_at);
        seen.latest_call.max(self.wanted_at).inspect(|&at| self.recent.note_traffic(at));
        let was_tripped = self.is_tripped();
        let is_tripped = matches!(seen.phase, Phase::Open { .. } | Phase::HalfOpen { .. });
        self.tripped_since = self.tripped_since.or(Some(now)).filter(|_| is_tripped);

        let is_wanted = self.was_wanted_within(JUST_NOW, now);
        let Some(role) = &mut self.role else { return self.report(seen, has_new_failures) };
        let (stage, action) = match (role.stage, seen.phase) {
            (Stage::Recovered, _) => (Stage::Recovered, Action::Recovered),
            (_, Phase::Closed { by_answers: true }) if was_tripped => {
                (Stage::Recovered, Action::Recovered)
            }
            (Stage::Probing, Phase::HalfOpen { is_probing: true }) => {
                (Stage::Probing, Action::Probing)
            }
            (Stage::Probing, Phase::Open { cooldown_left }) => {
                let cooldown = (!role.is_suspect).then(|| millis(cooldown_left));
                (Stage::Waiting { asks_at: now }, Action::Failed { cooldown })
            }
            (Stage::Waiting { asks_at }, _) if now < asks_at => return None,
            (_, Phase::Open { cooldown_left: Duration::ZERO }) if is_wanted => {
                let patience = millis(seen.settings.max_cooldown.max(Duration::from_nanos(HOLD)));
                (Stage::Asking, Action::Ask { is_suspect: role.is_suspect, patience })
            }
            (Stage::Asking, _) => {
                role.stage = Stage::Waiting { asks_at: now };
                return None;
            }
            _ => return None,
        };
        role.stage = stage;
        Some(action)
    }

    /// It votes if its latest calls reach the failure rate, however few they are.
    fn report(&self, seen: &Observation, has_new_failures: bool) -> Option<Action> {
        let (now, settings) = (seen.now, &seen.settings);
        let (min_calls, failure_rate) = (settings.min_calls, settings.failure_rate);
        let is_tripped =
            self.is_tripped() && self.has_own_evidence && self.was_wanted_within(VOTES_FOR, now);
        let spans = self.recent.spans(now).map(|calls| match calls {
            // It makes hardly any calls, so it stands for those that it took to trip.
            _ if is_tripped => Calls(min_calls.into(), min_calls.into()),
            // Its failures may all be one caller's.
            Calls(all, _) if seen.is_succeeding => Calls(all, 0),
            calls => calls,
        });
        let latest = spans.into_iter().find(|calls| calls.0 > 0);
        let votes =
            latest.is_some_and(|it| it.1 > 0 && it.1 * 100 >= it.0 * u64::from(failure_rate));
        let cooldown = match seen.phase {
            Phase::Held => return None,
            Phase::Open { cooldown_left } => cooldown_left.max(FIRST_COOLDOWN),
            _ => FIRST_COOLDOWN,
        };
        let has_traffic = self.recent.has_traffic(now);
        let rule = votes.then(|| Rule { min_calls, failure_rate, cooldown: millis(cooldown) });
        // The server remembers a lone vote, so that is not repeated without news.
        (if self.has_notice {
            has_traffic || latest.is_some()
        } else {
            votes && (has_new_failures || is_tripped)
        })
        .then_some(Action::Report { spans, has_traffic, rule })
    }

    /// `wait` is the server's answer to its action. `time` is the fleet's.
    pub(super) fn hear(
        &mut self,
        notice: Option<Notice>,
        wait: Duration,
        time: Time,
        now: Nanos,
    ) -> Option<Directive> {
        self.has_notice = notice.is_some();
        let Some(Notice { since, voters: Some(voters), replicas, .. }) = notice else {
            self.role.take()?;
            self.recent.forget_outcomes();
            return Some(self.let_probe());
        };
        self.held_until = now + HOLD;
        let Some(role) = self.role.as_mut().filter(|role| role.since == since) else {
            let age = time - since;
            let is_suspect = self.tripped_since.is_some_and(|it| now - it > nanos(age) + OLDER);
            self.role = Some(Role { since, is_suspect, stage: Stage::Waiting { asks_at: now } });
            self.has_own_evidence = false;
            return Some(Directive::Open { reason: Reason::Fleet { voters, replicas }, age });
        };
        if role.stage != Stage::Asking {
            return None;
        }
        let spread = fastrand::u64(..=JUST_NOW.min(SPREAD * u64::from(voters)));
        let asks_at = now.saturating_add(nanos(wait) + spread);
        role.stage = if wait.is_zero() { Stage::Probing } else { Stage::Waiting { asks_at } };
        wait.is_zero().then(|| self.let_probe())
    }

    fn let_probe(&mut self) -> Directive {
        (self.has_own_evidence, self.held_until) = (false, 0);
        Directive::Probe
    }

    fn was_wanted_within(&self, time: Nanos, now: Nanos) -> bool {
        self.wanted_at.is_some_and(|at| now - at <= time)
    }

    /// The outage that it takes part in.
    pub(super) fn outage(&self) -> Option<Time> {
        self.role.as_ref().map(|role| role.since)
    }

    pub(super) fn is_tripped(&self) -> bool {
        self.tripped_since.is_some()
    }

    /// Whether it has nothing to tell the fleet, or to learn from it.
    pub(super) fn is_idle(&self, now: Nanos) -> bool {
        let is_recent =
            |since| now - since <= FOLLOWED_FOR || self.was_wanted_within(FOLLOWED_FOR, now);
        !self.has_notice
            && !self.recent.has_failures()
            && !self.tripped_since.is_some_and(is_recent)
    }
}
