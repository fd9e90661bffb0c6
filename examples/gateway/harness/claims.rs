//! What the gateway promises, checked against what its clients and its providers saw.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use resilience_core::{RateLimit, registry};

use super::traffic::{Call, MAX_TOKENS};
use super::troubles::Period;
use crate::model::{TENANTS, TRIAL, Tenant};

pub fn verify(periods: &[Period], calls: &[Call]) -> Result<()> {
    let plans = registry().rate_limit("plan").context("the gateway registers it")?;
    let mut claims: Vec<_> = periods.iter().map(|it| people_are_served(it, calls)).collect();
    claims.extend(TENANTS.map(|tenant| is_charged_once(tenant, &plans, calls)));
    claims.extend([only_the_trial_is_refused(calls), people_go_first(&periods[0], calls)]);

    println!();
    for Claim { holds, text } in &claims {
        println!("  {:<6}  {text}", if *holds { "ok" } else { "FAILED" });
    }
    ensure!(claims.iter().all(|claim| claim.holds), "a claim does not hold");
    Ok(())
}

struct Claim {
    holds: bool,
    text: String,
}

fn people_are_served(period: &Period, calls: &[Call]) -> Claim {
    let Period { provider, health, time, reached } = period;
    let due = calls.iter().filter(|call| !call.is_batch && time.contains(&call.sent));
    // The trial runs out of tokens on purpose.
    let due = due.filter(|call| call.tenant != TRIAL);
    let (sent, served) = (due.clone().count(), due.filter(|call| call.is_served).count());
    Claim {
        holds: *reached > 0 && sent > 0 && 100 * served >= 99 * sent,
        text: format!(
            "at least 99% of the interactive calls are served while {provider} is {health}: \
             {served} of {sent}, and {reached} calls of any kind reached it"
        ),
    }
}

/// A run is far shorter than a plan's hour, so no spent token has come back.
fn is_charged_once(tenant: &Tenant, plans: &RateLimit, calls: &[Call]) -> Claim {
    let charged = plans.key_state(tenant.name).map_or(0, |left| tenant.tokens_per_hour - left);
    let served = tokens_served(tenant, calls);
    Claim {
        holds: served > 0 && charged == served,
        text: format!(
            "{} is charged once for each token: {charged} left its quota, and it got {served}",
            tenant.name
        ),
    }
}

fn only_the_trial_is_refused(calls: &[Call]) -> Claim {
    let refused = calls.iter().filter(|call| call.is_over_plan);
    let (trial, others): (Vec<_>, Vec<_>) = refused.partition(|call| call.tenant == TRIAL);
    let (trial, others) = (trial.len(), others.len());
    let (served, plan) = (tokens_served(TRIAL, calls), TRIAL.tokens_per_hour);
    Claim {
        holds: is_trial_used_up(calls) && served <= plan && trial > 0 && others == 0,
        text: format!(
            "only the tenant over its plan is refused: trial got {served} of its {plan} tokens and \
             {trial} refusals, and the others got {others} refusals"
        ),
    }
}

/// A refused call's wait counts too: an overloaded queue serves its newest call first, so the calls
/// that it serves wait little at any priority. Only calls before the first trouble count, as one that
/// meets a hung provider waits at any priority.
fn people_go_first(first: &Period, calls: &[Call]) -> Claim {
    let [interactive, batch] = [false, true].map(|is_batch| {
        let early = calls.iter().filter(|call| call.sent < first.time.start);
        let early = early.filter(|call| call.is_batch == is_batch && call.tenant != TRIAL);
        let waited: Duration = early.clone().map(|call| call.waited).sum();
        waited.checked_div(early.map(|call| u32::from(call.is_served)).sum())
    });
    Claim {
        holds: interactive.zip(batch).is_some_and(|(interactive, batch)| 3 * interactive < batch),
        text: format!(
            "interactive calls go first: they wait {:.0?} for each answer to begin, and batch \
             calls {:.0?}",
            interactive.unwrap_or_default(),
            batch.unwrap_or_default()
        ),
    }
}

/// A call needs room for its `max_tokens`, so a plan's last tokens stay unused.
pub fn is_trial_used_up(calls: &[Call]) -> bool {
    tokens_served(TRIAL, calls) + u64::from(MAX_TOKENS) > TRIAL.tokens_per_hour
}

fn tokens_served(tenant: &Tenant, calls: &[Call]) -> u64 {
    calls.iter().filter(|call| call.tenant == tenant).map(|call| call.tokens).sum()
}
