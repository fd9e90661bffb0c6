//! What the adaptive bulkhead must reach in the overloads. Each function describes the floors that are missed.

use super::contenders::{NOTHING, RANKED};
use super::overloads::{COMPARED, Scenario};
use super::peers::{self, geometric_mean};
use super::score::Score;

/// With room for all, it serves within `points` of no guard, and its median latency is within `slowdown` times.
pub fn harm(scenario: &Scenario, seed: u64, points: f64, slowdown: f64) -> Vec<String> {
    let [ours, none] = [RANKED, NOTHING].map(|it| it.play(scenario.play(seed), seed).all);
    let floors = [
        ("percent served", ours.percent_served(), none.percent_served() - points),
        ("speed of the median", none.median.div_duration_f64(ours.median), 1.0 / slowdown),
    ];
    misses(scenario.name, seed, &floors)
}

/// It serves nearly as many calls as the best limiter, and the important ones, and scores more than failsafe-go.
pub fn against_peers(seed: u64) -> Vec<String> {
    let (mut missed, mut ratios) = (Vec::new(), Vec::new());
    for scenario in &COMPARED {
        let play = scenario.play(seed);
        let important = if play.has_replicas() { 80.0 } else { 95.0 };
        let (score, peers) = (RANKED.play(play, seed), peers::in_play(scenario.name));
        let ratio = score.tripwire() / peers.failsafe_go;
        let floors = [
            ("calls served a second", score.goodput(), 0.92 * peers.best_goodput),
            ("important calls served", important_served(&score), important),
            ("score against failsafe-go", ratio, 0.8),
        ];
        missed.extend(misses(scenario.name, seed, &floors));
        ratios.push(ratio);
    }
    let ours = geometric_mean(&ratios);
    println!("seed {seed}: {ours:.2} times failsafe-go's score");
    missed.extend(misses("the geometric mean", seed, &[("score against failsafe-go", ours, 1.25)]));
    missed
}

/// Where no peer has been measured, it serves the important calls, and no fewer calls than no guard.
pub fn on_its_own(scenario: &Scenario, seed: u64) -> Vec<String> {
    let [ours, none] = [RANKED, NOTHING].map(|it| it.play(scenario.play(seed), seed));
    let floors = [
        ("calls served a second", ours.goodput(), 0.92 * none.goodput()),
        ("important calls served", important_served(&ours), 95.0),
    ];
    misses(scenario.name, seed, &floors)
}

fn important_served(score: &Score) -> f64 {
    score.important().map_or(100.0, |tally| tally.percent_served())
}

/// Each floor has a name, the figure that was reached, and the least that it may be.
fn misses(play: &str, seed: u64, floors: &[(&str, f64, f64)]) -> Vec<String> {
    let missed = floors.iter().filter(|(_, reached, floor)| reached < floor || reached.is_nan());
    let describe = |(what, reached, floor): &(&str, f64, f64)| {
        format!("{play}, seed {seed}: {what}: {reached:.2}, below {floor:.2}")
    };
    missed.map(describe).collect()
}
