//! Whatever has happened to a breaker with no numbers, it finds its way to the right state.

use resilience_core::{CircuitBreaker, CircuitBreakerPermit, State};

use crate::cases::{Case, configure, for_each_case, pass};

#[derive(Debug)]
enum Step {
    /// So many calls at once, of which those that are admitted run on.
    Start(u32),
    /// So many running calls end, with this percentage of failures.
    End(u32, u32),
    Drop(u32),
    Ignore,
    /// So many calls in a row that end at once, with this percentage of failures.
    Calls(u32, u32),
    Pass(u64),
    Reset,
    Configure(&'static str),
}

/// Gives the breaker, and the calls that will hang for ever.
async fn after_history(case: &mut Case) -> (CircuitBreaker, Vec<CircuitBreakerPermit>) {
    let builder = CircuitBreaker::builder("automatic");
    let breaker = if case.chance(30) { builder.keyed() } else { builder }.register().unwrap();
    let (breaker, mut running) = (breaker.for_key("a"), Vec::new());
    for _ in 0..case.rng.u32(..60) {
        let (count, failing) = (case.pick(&[1, 2, 6, 30, 300]), case.pick(&[0, 40, 100, 100]));
        let step = match case.rng.u32(..20) {
            0..5 => Step::Start(count),
            5..7 => Step::End(count, failing),
            7..9 => Step::Drop(count),
            9 => Step::Ignore,
            10..13 => Step::Calls(count, failing),
            13 if case.chance(20) => Step::Reset,
            14 => Step::Configure(case.pick(&[
                "",
                "probes = 1",
                "probes = 9",
                "hang = '1s'",
                "window = 5",
            ])),
            _ => Step::Pass(case.pick(&[1, 20, 500, 1100, 6000, 70_000, 4_000_000])),
        };
        case.note(&step);
        let mut take = |count: u32| running.split_off(running.len().saturating_sub(count as usize));
        let mut end = |permit: CircuitBreakerPermit, failing| {
            if case.chance(failing) { permit.failure() } else { permit.success() }
        };
        match step {
            Step::Start(count) => {
                running.extend((0..count).filter_map(|_| breaker.try_acquire().ok()));
            }
            Step::End(count, failing) => {
                for permit in take(count) {
                    end(permit, failing);
                }
            }
            Step::Drop(count) => drop(take(count)),
            Step::Ignore => take(1).into_iter().for_each(CircuitBreakerPermit::ignore),
            Step::Calls(count, failing) => {
                (0..count)
                    .filter_map(|_| breaker.try_acquire().ok())
                    .for_each(|permit| end(permit, failing));
            }
            Step::Pass(millis) => pass(millis).await,
            Step::Reset => breaker.reset(),
            Step::Configure(line) => configure(&format!("[circuit_breaker.automatic]\n{line}")),
        }
    }
    (breaker, running)
}

/// Twenty calls at once, of which those that are admitted are handed back.
fn herd(breaker: &CircuitBreaker) -> Vec<CircuitBreakerPermit> {
    (0..20).filter_map(|_| breaker.try_acquire().ok()).collect()
}

#[test]
fn healthy_traffic_leads_to_closed_with_no_ramp() {
    for_each_case(async |case| {
        let (breaker, _hung) = after_history(case).await;
        // A hung probe keeps its slot for four times the slowest success, which may be hours.
        let longest_lease = 4 * case.now() + 60_000;
        drop(herd(&breaker));
        pass(longest_lease).await;
        breaker.state();

        let mut admitted = 0;
        for _ in 0..70 {
            let herd = herd(&breaker);
            admitted = herd.len();
            pass(1000).await;
            herd.into_iter().for_each(CircuitBreakerPermit::success);
        }
        assert_eq!(
            (breaker.state(), breaker.snapshot().ramp_limit, admitted),
            (State::Closed, None, 20)
        );
    });
}

#[test]
fn a_dependency_that_fails_or_hangs_is_left_alone() {
    for_each_case(async |case| {
        let (breaker, _hung) = after_history(case).await;
        let fails = case.chance(50);
        // Successes can only be missed once they have been usual.
        pass(4 * case.now() + 60_000).await;
        for _ in 0..300 {
            let herd = herd(&breaker);
            pass(1000).await;
            herd.into_iter().for_each(CircuitBreakerPermit::success);
        }

        let mut admitted = Vec::new();
        for _ in 0..40 {
            let herd = herd(&breaker);
            admitted.push(herd.len());
            pass(10_000).await;
            herd.into_iter().filter(|_| fails).for_each(CircuitBreakerPermit::failure);
        }
        // The most `probes` of any history, and one spare call.
        assert!(admitted[30..].iter().all(|&calls| calls <= 9 + 1), "{admitted:?} of 20 reach it");
    });
}
