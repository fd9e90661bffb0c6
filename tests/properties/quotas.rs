//! Functions with costs and several rate limits, against a list of every start.

use resilience_core::{bulkhead, rate_limit, registry};

use crate::caller::{Body, Caller, Ending, Error};
use crate::cases::{configure, for_each_case, pass, settle};

#[rate_limit(name = "calls", rate = 1, per = "1s")]
#[rate_limit(name = "tokens", rate = 1, per = "3s", cost = tokens)]
#[bulkhead(name = "quotas", max = 3, wait = "500ms", queue = 2)]
async fn both(body: Body, tokens: i32) -> Result<(), Error> {
    body.run().await
}

#[rate_limit(name = "tokens", cost = tokens)]
#[rate_limit(name = "calls")]
async fn reversed(body: Body, tokens: i32) -> Result<(), Error> {
    body.run().await
}

/// From a call's tokens to its turns.
type Cost = fn(i32) -> u64;

/// What the starts in the stretch up to `now` have cost.
fn spent(starts: &[(u64, i32)], now: u64, per: u64, cost: Cost) -> u64 {
    let within = starts.iter().filter(|&&(time, _)| time <= now && now - time < per);
    within.map(|&(_, tokens)| cost(tokens)).sum()
}

#[test]
fn no_stretch_exceeds_any_limit_and_only_bodies_that_start_spend() {
    for_each_case(async |case| {
        // The larger scale has slices and a credit.
        let scale = case.pick(&[1, 1000]);
        let (calls, tokens) = (case.rng.u64(1..=5), case.rng.i32(2..=12) * scale);
        let waits = [(); 2].map(|()| case.pick(&[0, 1000, 4000]));
        configure(&format!(
            "[rate_limit.calls]\nrate = {calls}\nwait = '{}ms'\n\
             [rate_limit.tokens]\nrate = {tokens}\nwait = '{}ms'",
            waits[0], waits[1]
        ));
        let limits: [(&str, u64, u64, Cost); 2] = [
            ("calls", calls, 1000, |_| 1),
            ("tokens", tokens.unsigned_abs().into(), 3000, |tokens| {
                tokens.max(1).unsigned_abs().into()
            }),
        ];
        let (mut waiting, mut running, mut starts) = (Vec::new(), Vec::<Caller>::new(), Vec::new());
        for _ in 0..100 {
            let (step, cost) = (case.rng.u32(..100), case.rng.i32(-1..=8) * scale);
            case.note(&(step, cost));
            match step {
                0..30 => waiting.push((Caller::spawn(|body| both(body, cost)), cost)),
                30..50 => waiting.push((Caller::spawn(|body| reversed(body, cost)), cost)),
                50..75 => pass(case.pick(&[10, 250, 990, 1000])).await,
                75..85 if !waiting.is_empty() => {
                    waiting.remove(case.rng.usize(..waiting.len())).0.end(Ending::Cancelled);
                }
                _ => running.drain(..).for_each(|caller| caller.end(case.pick(&Ending::ALL))),
            }
            settle().await;
            settle().await;
            waiting.retain(|(caller, _)| caller.refused().is_none());
            for (caller, cost) in waiting.extract_if(.., |(caller, _)| caller.started().is_some()) {
                assert!((0..=tokens).contains(&cost));
                starts.extend(caller.started().map(|time| (case.millis_at(time), cost)));
                running.push(caller);
            }
            for (name, rate, per, cost) in limits.into_iter().filter(|_| waiting.is_empty()) {
                // A slice of `per` can date a turn a little later.
                let [least, most] =
                    [per, per + per / 1024 + 1].map(|per| spent(&starts, case.now(), per, cost));
                let real = rate - registry().rate_limit(name).unwrap().snapshot().available;
                assert!((least..=most).contains(&real), "{name} has lost {real}, not {least}");
            }
        }
        for (name, rate, per, cost) in limits {
            assert!(
                starts.iter().all(|&(time, _)| spent(&starts, time, per, cost) <= rate),
                "{name}"
            );
        }
        pass(20_000).await;
        assert!(
            waiting
                .iter()
                .all(|(caller, _)| caller.refused().is_some() || caller.started().is_some())
        );
    });
}
