//! The three runs, side by side.

use std::time::Duration;

use super::health::Health::{Down, Healthy, Slow};
use super::run::Run;

pub fn print(bare: &Run, retrying: &Run, protected: &Run) {
    let line = |label: &str, [a, b, c]: [&str; 3]| println!("{label:<46}{a:>15}{b:>21}{c:>17}");
    let row = |label, measure: &dyn Fn(&Run) -> String| {
        line(label, [&measure(bare), &measure(retrying), &measure(protected)]);
    };
    println!();
    line("", ["no attributes", "retries, no breaker", "with attributes"]);
    row("Orders sent", &|run| run.orders().count().to_string());
    row("Calls that reached payment while slow", &|run| run.calls_while(Slow).to_string());
    row("Calls that reached payment while down", &|run| run.calls_while(Down).to_string());
    for (label, health, percentile) in [
        ("Order latency, payment healthy, median", Healthy, 50),
        ("Order latency, payment slow, median", Slow, 50),
        ("Order latency, payment slow, 99th percentile", Slow, 99),
        ("Order latency, payment down, median", Down, 50),
    ] {
        row(label, &|run| millis(run.order_latency(health, percentile)));
    }
    row("Orders confirmed, payment slow", &|run| {
        percent(run.served(|visit| visit.is_order() && visit.payment == Slow))
    });
    row("Unrelated endpoint served, payment slow", &|run| percent(run.hours_served_while_slow()));
    row("Unrelated endpoint served, whole run", &|run| percent(run.hours_served()));
    row("Product pages served, pricing down", &|run| percent(run.pages_served_without_pricing()));
    row("Orders confirmed, pricing hung", &|run| {
        percent(run.orders_confirmed_while_pricing_hangs())
    });
    row("Time to recover once payment is back", &|run| millis(run.time_to_recover()));
    row("Answers that payment's ledger contradicts", &|run| run.false_answers().to_string());
}

fn millis(time: Option<Duration>) -> String {
    time.map_or_else(|| "-".to_owned(), |time| format!("{} ms", time.as_millis()))
}

fn percent(share: f64) -> String {
    format!("{share:.1}%")
}
