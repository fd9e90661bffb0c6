//! What the attributes promise, checked against the measurements.
//!
//! Those are taken on the clock of `clock.rs`, so no claim depends on how busy the machine is.

use std::ops::Range;

use anyhow::{Context, ensure};
use resilience_core::{Reason, State, registry};
use tokio::time::Instant;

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
        only_probes_get_through(protected, changes)?,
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
fn only_probes_get_through(run: &Run, changes: &[Change]) -> anyhow::Result<Claim> {
    let probes =
        registry().circuit_breaker("payment").context("no breaker")?.snapshot().settings.probes;
    let pool = registry().bulkhead("payment").context("no bulkhead")?.snapshot().settings.max;
    let spells = open_spells(changes);
    let (mut holds, mut arrived, mut under_way, mut trials) = (!spells.is_empty(), 0, 0, 0);
    for spell in spells {
        // A call that was admitted just before the breaker opened can still be on the wire.
        let began_earlier = |errand| {
            run.visits.iter().any(|visit| visit.errand == errand && visit.sent <= spell.time.start)
        };
        let calls = run.calls.iter().filter(|call| spell.time.contains(&call.arrived));
        let (earlier, later): (Vec<_>, Vec<_>) =
            calls.map(|call| call.errand).partition(|&errand| began_earlier(errand));
        holds &= later.len() <= spell.trials * probes as usize && earlier.len() <= pool as usize;
        arrived += later.len();
        under_way += earlier.len();
        trials += spell.trials;
    }
    let text = format!(
        "payment gets only probes while its breaker is open: {arrived} calls in {trials} trials of \
         {probes}, and {under_way} already under way"
    );
    Ok(Claim { holds, text })
}

/// The time from an opening of the payment breaker until it is closed again.
struct Spell {
    time: Range<Instant>,
    trials: usize,
}

fn open_spells(changes: &[Change]) -> Vec<Spell> {
    let mut spells = Vec::new();
    for &Change { from, to, time, .. } in changes.iter().filter(|it| it.breaker == "payment") {
        match (from, to, spells.last_mut()) {
            (State::Closed, ..) => {
                spells.push(Spell { time: time..Instant::now(), trials: 0 });
            }
            (_, State::HalfOpen, Some(spell)) => spell.trials += 1,
            (_, State::Closed, Some(spell)) => spell.time.end = time,
            _ => {}
        }
    }
    spells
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
        holds: 2 * protected < bare && bare < retrying,
        text: format!(
            "the sick provider is spared: {protected} calls, against {bare} with no attributes and \
             {retrying} with retries alone"
        ),
    }
}
