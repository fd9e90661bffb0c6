//! What the attributes promise, checked against the measurements.
//!
//! Those are taken on the clock of `clock.rs`, so no claim depends on how busy the machine is.

use anyhow::{Context, ensure};
use resilience_core::{Reason, State};

use super::health::Health::{Down, Hung, Slow};
use super::outage::Change;
use super::run::Run;

pub fn verify(
    bare: &Run,
    retrying: &Run,
    protected: &Run,
    changes: &[Change],
) -> anyhow::Result<()> {
    let claims = [
        unrelated_endpoint_serves(bare, protected),
        an_open_breaker_stops_calls(protected, changes),
        no_answer_is_false(protected),
        fallbacks_serve(protected),
        a_hang_is_found(bare, protected, changes)?,
        Claim {
            holds: protected.time_to_recover().is_some(),
            text: "orders are confirmed again after the outage, with no help".to_owned(),
        },
        retries_alone_storm(bare, retrying, protected),
    ];
    println!("\nWith the attributes:");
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

fn unrelated_endpoint_serves(bare: &Run, protected: &Run) -> Claim {
    let worst = |run: &Run| run.hours_served().min(run.hours_served_while_slow());
    let (with, without) = (worst(protected), worst(bare));
    Claim {
        holds: with >= 99.0 && without < 99.0,
        text: format!(
            "the unrelated endpoint serves at least 99%: {with:.1}%, against {without:.1}% without"
        ),
    }
}

/// The provider says what arrived; the breaker says only when it was open.
fn an_open_breaker_stops_calls(run: &Run, changes: &[Change]) -> Claim {
    let of_payment: Vec<_> = changes.iter().filter(|it| it.breaker == "payment").collect();
    let openings = of_payment.windows(2).filter(|pair| pair[0].to == State::Open);
    let (mut cooldowns, mut arrived) = (0, 0);
    for open in openings.map(|pair| pair[0].time..pair[1].time) {
        // A call that was admitted just before the breaker opened can still be on the wire.
        let is_new =
            |errand| !run.visits.iter().any(|it| it.errand == errand && it.sent <= open.start);
        arrived +=
            run.calls.iter().filter(|it| open.contains(&it.arrived) && is_new(it.errand)).count();
        cooldowns += 1;
    }
    Claim {
        holds: cooldowns > 0 && arrived == 0,
        text: format!(
            "payment gets no new call while its breaker is open: {arrived} in {cooldowns} cooldowns"
        ),
    }
}

fn no_answer_is_false(run: &Run) -> Claim {
    let confirmed = run.orders().filter(|order| order.succeeded()).count();
    let wrong = run.false_answers();
    Claim {
        holds: confirmed > 0 && wrong == 0,
        text: format!(
            "no order is falsely confirmed, falsely refused or charged twice: {confirmed} confirmed, \
             {wrong} at odds with the ledger"
        ),
    }
}

fn fallbacks_serve(run: &Run) -> Claim {
    let served = run.pages_served_without_pricing();
    Claim {
        holds: served >= 99.0,
        text: format!("product pages outlive pricing and recommendations: {served:.1}% served"),
    }
}

fn a_hang_is_found(bare: &Run, protected: &Run, changes: &[Change]) -> anyhow::Result<Claim> {
    let began =
        protected.visits.iter().find(|visit| visit.pricing == Hung).context("no hang")?.sent;
    let mut of_pricing = changes.iter().filter(|it| it.breaker == "pricing" && it.time > began);
    let opening = of_pricing.clone().find(|change| change.to == State::Open);
    let by_silence = opening.filter(|change| matches!(change.reason, Reason::Silence { .. }));
    let has_closed = of_pricing.next_back().is_some_and(|change| change.to == State::Closed);
    let [without, with] = [bare, protected].map(Run::orders_confirmed_while_pricing_hangs);
    let when = by_silence
        .map_or("never".to_owned(), |change| format!("after {:.1?}", change.time - began));
    Ok(Claim {
        holds: by_silence.is_some() && has_closed && with >= 99.0 && without < 50.0,
        text: format!(
            "silence alone opens the breaker of a provider that hangs, {when}, and orders go on: \
             {with:.1}% confirmed, against {without:.1}% without"
        ),
    })
}

fn retries_alone_storm(bare: &Run, retrying: &Run, protected: &Run) -> Claim {
    let [bare, retrying, protected] =
        [bare, retrying, protected].map(|run| run.calls_while(Slow) + run.calls_while(Down));
    Claim {
        holds: 4 * protected < 3 * bare && bare < retrying,
        text: format!(
            "the sick provider is spared: {protected} calls, against {bare} with no attributes and \
             {retrying} with retries alone"
        ),
    }
}
