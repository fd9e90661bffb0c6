//! The scores in the overloads, as Markdown tables.

use crate::SEED;
use crate::simulator::contenders::{ADAPTIVE, NOTHING, RANKED};
use crate::simulator::overloads::{COMPARED, HARMLESS, HELD_OUT, MISLEADING, Scenario};
use crate::simulator::peers::{self, geometric_mean};
use crate::simulator::score::{Score, Tally};

pub fn print() {
    print_beside_peers();
    print_beside_no_guard("Not tuned to", &HELD_OUT);
    print_beside_no_guard("Room for all", &HARMLESS);
    print_beside_no_guard("Misleading", &MISLEADING);
}

fn print_beside_peers() {
    println!(
        "\n| Overload | Served a second | Important served | 99th | Score | Score with no priorities \
         | failsafe-go | Gradient2 |\n|---|{}",
        "--:|".repeat(7)
    );
    let mut ratios = [const { Vec::new() }; 4];
    for scenario in &COMPARED {
        let [ours, plain] = [RANKED, ADAPTIVE].map(|it| it.play(scenario.play(SEED), SEED));
        let peers = peers::in_play(scenario.name);
        let scores = [ours.tripwire(), plain.tripwire(), peers.failsafe_go, peers.gradient2];
        ratios.iter_mut().zip(scores).for_each(|(all, score)| all.push(score / peers.failsafe_go));
        println!(
            "| {} | {:.0} | {} | {} ms | {} |",
            scenario.name,
            ours.goodput(),
            important(&ours),
            ours.all.p99.as_millis(),
            scores.map(|score| format!("{score:.0}")).join(" | ")
        );
    }
    let means = ratios.map(|ratios| format!("**{:.2}**", geometric_mean(&ratios)));
    println!("| **Against failsafe-go, geometric mean** | | | | {} |", means.join(" | "));
}

fn print_beside_no_guard(title: &str, scenarios: &[Scenario]) {
    println!(
        "\n| {title} | Served | With no guard | Important served | Median | With no guard |\n|---|{}",
        "--:|".repeat(5)
    );
    for scenario in scenarios {
        let [ours, none] = [RANKED, NOTHING].map(|it| it.play(scenario.play(SEED), SEED));
        let [served, unguarded] = [ours.all, none.all].map(percent);
        let [median, unguarded_median] = [ours.all, none.all].map(|it| it.median.as_millis());
        let (name, important) = (scenario.name, important(&ours));
        println!(
            "| {name} | {served} | {unguarded} | {important} | {median} ms | {unguarded_median} ms |"
        );
    }
}

fn important(score: &Score) -> String {
    score.important().map_or_else(|| "–".to_owned(), percent)
}

fn percent(tally: Tally) -> String {
    format!("{:.0}%", tally.percent_served())
}
