//! One replica's part in one breaker's outage. It is handed what it sees, and says what to do.
//!
//! ```text
//!            a replica votes             the reports open it             a trial passes
//!   calm ───────────────────▶ voting ───────────────────────▶ open ───────────────────▶ calm
//!                          all report                    one probes at a time      all may probe
//! ```

use std::time::Duration;

use super::vote::{self, Recent, VoteReport, VoteRule};
use crate::fleet::notice::{Evidence, Notice, Notices, Opening, Recovery, Vote};
use crate::fleet::time::Time;
use crate::policy::circuit_breaker::state::Reason;
use crate::policy::circuit_breaker::{Directive, Observation, Phase};

/// The pause between two readings of the shared state.
pub(in crate::fleet) const ROUND: Duration = Duration::from_millis(250);
/// Replicas have this long to hear of a vote and report, or the first voters would be all that is known.
const ROLL_CALL: Duration = Duration::from_millis(750);
const VOTE_LASTS: Duration = Duration::from_secs(5);
/// A breaker that the fleet stops holding, as when the server is lost, probes by itself after this long.
const HOLD: Duration = Duration::from_secs(2);
/// A turn to probe lapses unless it is renewed within this time.
pub(super) const TURN: Duration = Duration::from_secs(2);
/// Only a replica that has refused a call within this time asks for the turn.
const JUST_NOW: Duration = Duration::from_secs(2);
/// The lead of the others over one that has just failed, or whose trouble is older than the fleet's.
const HANDICAP: Duration = Duration::from_secs(1);
const OLDER: Duration = Duration::from_secs(5);
/// An outage that nobody has probed for this long past its time is forgotten.
const UNPROBED: Duration = Duration::from_secs(60);
const FIRST_COOLDOWN: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) directive: Option<Directive>,
    pub(super) notice: Option<Notice>,
    pub(super) report: Option<VoteReport>,
    pub(super) request: Option<FollowerRequest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FollowerRequest {
    /// To be the one who counts the votes in this round. If all did, the load would grow with the square
    /// of their number.
    Count,
    Reports,
    /// For the trial that is due at this time.
    Turn(Time),
    KeepTurn(Time),
}

#[derive(Debug, Default)]
pub(super) struct Follower {
    recent: Recent,
    recovered_at: Time,
    reported_at: Time,
    wanted_at: Time,
    tripped_since: Option<Time>,
    outage: Option<OutageRole>,
    /// As last seen.
    observation: Option<Observation>,
}

/// Its part in the fleet's outage.
#[derive(Debug)]
struct OutageRole {
    began: Time,
    /// It was in trouble before the others, so its failures may be its own.
    is_suspect: bool,
    /// The trial that it has been let go for.
    turn: Option<Time>,
    /// The trial that its own failed one has set.
    set_probe_at: Option<Time>,
}

impl Follower {
    pub(super) fn step(&mut self, seen: Observation, notices: &Notices, now: Time) -> Plan {
        if let (None, Some(ago)) = (self.observation.replace(seen), seen.idle_for) {
            self.recent.note_traffic(ago, now);
        }
        self.recent.add(seen.calls, seen.failures, now);
        if seen.was_wanted {
            self.wanted_at = now;
            self.recent.note_traffic(Duration::ZERO, now);
        }
        let was_tripped = self.tripped_since.is_some();
        let is_tripped = matches!(seen.phase, Phase::Open { .. } | Phase::HalfOpen { .. });
        self.tripped_since = self.tripped_since.or(Some(now)).filter(|_| is_tripped);

        if notices.recovered_at > self.recovered_at {
            self.recovered_at = notices.recovered_at;
            self.recent.forget_outcomes();
            if self.outage.take().is_some() {
                return Plan { directive: Some(Directive::Probe), ..Plan::default() };
            }
        }
        let has_recovered = was_tripped && seen.phase == (Phase::Closed { by_answers: true });
        let was_reset =
            |opening: Opening| seen.reset_ago.is_some_and(|ago| ago < now - opening.began);
        // This replica's own word of a recovery may not have reached the shared state.
        match notices.opening().filter(|opening| opening.began > self.recovered_at) {
            Some(opening) if has_recovered || was_reset(opening) => self.recover(opening, now),
            Some(opening) => self.in_outage(seen, opening, now),
            None => {
                self.outage = None;
                self.in_vote(seen, notices, now)
            }
        }
    }

    fn in_vote(&mut self, seen: Observation, notices: &Notices, now: Time) -> Plan {
        let is_tripped = seen.has_own_evidence && now - self.wanted_at <= VOTE_LASTS;
        let report = self.recent.report(is_tripped, seen.is_succeeding, notices.recovered_at, now);
        let votes = report.votes(rule(seen)) && seen.phase != Phase::Held;
        let mut plan = Plan::default();
        if votes && notices.vote.is_none_or(|vote| vote.until - now < VOTE_LASTS / 2) {
            let since = notices.vote.map_or(now, |vote| vote.since);
            plan.notice = Some(Notice::Vote(Vote { since, until: now + VOTE_LASTS }));
        }
        let Some(vote) = notices.vote.filter(|_| seen.phase != Phase::Held) else { return plan };
        // Only a voter that still makes calls has news in every round.
        let has_news = votes && seen.calls > 0;
        if !report.is_empty() && (has_news || now - self.reported_at >= 2 * ROUND) {
            (plan.report, self.reported_at) = (Some(report), now);
        }
        let is_complete = now - vote.since.max(notices.recovered_at) >= ROLL_CALL;
        plan.request = (votes && is_complete).then_some(FollowerRequest::Count);
        plan
    }

    /// The opening to post, if the reports call for one.
    pub(super) fn hear_reports(
        &self,
        reports: &[VoteReport],
        recovered_at: Time,
        now: Time,
    ) -> Option<Notice> {
        let seen = self.observation?;
        let evidence = vote::tally(reports, rule(seen), recovered_at, now)?;
        let cooldown = match seen.phase {
            Phase::Open { cooldown_left } => cooldown_left.max(FIRST_COOLDOWN),
            _ => FIRST_COOLDOWN,
        };
        Some(opening(now, evidence, now + cooldown))
    }

    fn in_outage(&mut self, seen: Observation, opening: Opening, now: Time) -> Plan {
        let Opening { began, evidence, probe_at, .. } = opening;
        let Some(part) = self.outage.as_mut().filter(|part| part.began == began) else {
            let is_suspect = self.tripped_since.is_some_and(|since| since + OLDER < began);
            self.outage = Some(OutageRole { began, is_suspect, turn: None, set_probe_at: None });
            let reason = Reason::Fleet { voters: evidence.voters, replicas: evidence.replicas };
            let directive = Directive::Open { reason, age: now - began, hold: HOLD };
            return Plan { directive: Some(directive), ..Plan::default() };
        };
        let mut plan = Plan { directive: Some(Directive::Hold(HOLD)), ..Plan::default() };
        match (seen.phase, part.turn) {
            (Phase::HalfOpen { is_probing: true }, Some(turn)) => {
                plan.request = Some(FollowerRequest::KeepTurn(turn));
            }
            (Phase::Open { cooldown_left }, Some(_)) => {
                part.turn = None;
                if !part.is_suspect {
                    let probe_at = *part.set_probe_at.insert(now + cooldown_left);
                    plan.notice = Some(self::opening(began, evidence, probe_at));
                }
            }
            (Phase::Open { cooldown_left: Duration::ZERO }, None)
                if now - self.wanted_at <= JUST_NOW =>
            {
                let has_handicap = part.is_suspect || part.set_probe_at == Some(probe_at);
                if now - probe_at >= seen.settings.max_cooldown.max(TURN) {
                    (part.turn, plan.directive) = (Some(probe_at), Some(Directive::Probe));
                } else if now >= probe_at + if has_handicap { HANDICAP } else { Duration::ZERO } {
                    plan.request = Some(FollowerRequest::Turn(probe_at));
                }
            }
            _ => {}
        }
        plan
    }

    pub(super) fn get_turn(&mut self, probe_at: Time) -> Option<Directive> {
        self.outage.as_mut()?.turn = Some(probe_at);
        Some(Directive::Probe)
    }

    fn recover(&mut self, opening: Opening, now: Time) -> Plan {
        let at = now.max(opening.began);
        (self.outage, self.recovered_at) = (None, at);
        self.recent.forget_outcomes();
        let recovery = Recovery { at, until: opening.until.max(now + UNPROBED) + UNPROBED };
        Plan { notice: Some(Notice::Recovery(recovery)), ..Plan::default() }
    }

    pub(super) fn is_tripped(&self) -> bool {
        self.tripped_since.is_some()
    }

    pub(super) fn is_probing(&self) -> bool {
        let is_probing = |seen: Observation| seen.phase == Phase::HalfOpen { is_probing: true };
        self.outage.as_ref().is_some_and(|part| part.turn.is_some())
            && self.observation.is_some_and(is_probing)
    }

    /// Whether it has nothing to tell the fleet, or to learn from it.
    pub(super) fn is_idle(&self, notices: &Notices, now: Time) -> bool {
        let is_wanted = self.is_tripped() && now - self.wanted_at <= UNPROBED;
        !notices.is_trouble() && !self.recent.has_failures() && !is_wanted
    }
}

fn rule(Observation { settings, .. }: Observation) -> VoteRule {
    VoteRule { min_calls: settings.min_calls, failure_rate: settings.failure_rate }
}

fn opening(began: Time, evidence: Evidence, probe_at: Time) -> Notice {
    Notice::Opening(Opening { began, evidence, probe_at, until: probe_at + UNPROBED })
}
