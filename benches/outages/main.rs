//! Plays every trouble and overload of the simulator to each contender, prints the scores, and draws
//! `docs/outage.svg`. Time is paused and the seed is fixed, so every run gives the same.

mod chart;
mod overloads;
mod table;

#[allow(dead_code, reason = "the rest is for the tests")]
#[path = "../../tests/outages"]
mod simulator {
    pub mod contenders;
    pub mod dependency;
    pub mod ordinary;
    pub mod overloads;
    pub mod peers;
    pub mod player;
    pub mod score;
    pub mod tail;
    pub mod traffic;
    pub mod troubles;
    pub mod weather;
}

use simulator::contenders::{ADAPTIVE, ADAPTIVE_HEDGED, BREAKER, NOTHING, POLLY, RESILIENCE4J};
use simulator::tail::{self, Tail};
use simulator::troubles::{AWKWARD, COMMON};

const SEED: u64 = 1;
const PICTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/outage.svg");

fn main() -> std::io::Result<()> {
    let contenders = [NOTHING, RESILIENCE4J, POLLY, BREAKER, ADAPTIVE];
    println!(
        "Percent served, of the calls that could have been. In brackets, percent sent, of the calls \
         that had no hope.\n"
    );
    let all = [&contenders[..], &[ADAPTIVE_HEDGED]].concat();
    table::print("Trouble", &COMMON, &all);
    println!();
    table::print("Awkward trouble", &AWKWARD, &all);
    println!();
    table::print_ordinary(&contenders);
    overloads::print();

    println!("\n| Long tail | Median | 99th | 99.9th | More attempts |\n|---|--:|--:|--:|--:|");
    for (name, is_hedged) in [("Nothing", false), ("`#[hedge(idempotent)]`", true)] {
        let Tail { percentiles, extra } = tail::play(is_hedged, SEED);
        let [median, high, highest] = percentiles.map(|time| time.as_millis());
        println!("| {name} | {median} ms | {high} ms | {highest} ms | {extra:.1}% |");
    }

    let trouble = COMMON.into_iter().find(|it| it.name == "restarts cold").expect("it is listed");
    let headline = "A dependency is down for 20 s, and restarts with a cold cache";
    std::fs::write(PICTURE, chart::draw(headline, trouble, &contenders).to_string())
}
