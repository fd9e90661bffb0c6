//! The script of the outage, and its timeline.

use std::collections::HashSet;
use std::time::Duration;

use resilience_core::{EventKind, Events, Reason, State, registry};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use super::health::Health::{self, Down, Healthy, Hung, Slow};
use super::health::{Provider, SLOW_ANSWER, Switchboard};
use super::shoppers::TICKS_A_SECOND;
use crate::shop::workers::WORKERS;

struct Act {
    seconds: u64,
    payment: Health,
    /// Pricing and recommendations fail apart from payment. Otherwise an unprotected order would
    /// stop at its price, and the calls that reach payment could not be compared.
    catalog: Health,
    headline: &'static str,
}

#[rustfmt::skip]
const SCRIPT: [Act; 8] = [
    Act { seconds: 2, payment: Healthy, catalog: Healthy, headline: "All providers are healthy" },
    Act { seconds: 5, payment: Slow, catalog: Healthy, headline: "Payment turns slow" },
    Act { seconds: 5, payment: Down, catalog: Healthy, headline: "Payment goes down" },
    Act { seconds: 4, payment: Healthy, catalog: Healthy, headline: "Payment recovers" },
    Act { seconds: 3, payment: Healthy, catalog: Down, headline: "Pricing and recommendations go down" },
    Act { seconds: 3, payment: Healthy, catalog: Healthy, headline: "Pricing and recommendations recover" },
    Act { seconds: 5, payment: Healthy, catalog: Hung, headline: "Pricing and recommendations hang" },
    Act { seconds: 3, payment: Healthy, catalog: Healthy, headline: "Pricing and recommendations answer again" },
];

/// A breaker's change of state. An event's own time is that of the wall clock.
pub struct Change {
    pub breaker: &'static str,
    pub to: State,
    pub reason: Reason,
    pub time: Instant,
}

/// Gives every change of state. A snapshot would have only the latest trial of each breaker.
pub async fn play(board: &Switchboard) -> Vec<Change> {
    println!(
        "Three builds of one shop live through the same outage. Each has {WORKERS} workers and gets \
         {TICKS_A_SECOND} orders a second.\nA slow provider answers after {SLOW_ANSWER:?}; one that \
         is down answers 503; one that hangs never answers.\nIndented lines are the protected \
         build's breakers, without their failed trials.\nTimes are those of a clock that waits for a busy machine, so they \
         leave out the processor's work.\n"
    );
    let start = Instant::now();
    let (record, mut changes) = unbounded_channel();
    let narrator = tokio::spawn(narrate(registry().subscribe(), start, record));
    let mut end_of_act = start;
    for act in SCRIPT {
        board.set(Provider::Payment, act.payment);
        board.set(Provider::Pricing, act.catalog);
        board.set(Provider::Recommendations, act.catalog);
        println!("{:5.1} s  {}", start.elapsed().as_secs_f64(), act.headline);
        end_of_act += Duration::from_secs(act.seconds);
        sleep_until(end_of_act).await;
    }
    narrator.abort();
    std::iter::from_fn(|| changes.try_recv().ok()).collect()
}

/// Records every change of state, and prints all but the trials that fail.
async fn narrate(mut events: Events, start: Instant, record: UnboundedSender<Change>) {
    let mut opened = HashSet::new();
    loop {
        if let Ok(event) = events.recv().await
            && let EventKind::StateChanged { from, to, reason, .. } = event.kind
        {
            let (breaker, time) = (event.name, Instant::now());
            let is_news = match to {
                State::Open => opened.insert(breaker),
                State::HalfOpen => from == State::Closed,
                _ => {
                    opened.remove(breaker);
                    true
                }
            };
            if is_news {
                println!(
                    "{:5.1} s      {breaker:<16} {}",
                    (time - start).as_secs_f64(),
                    event.kind
                );
            }
            let _ = record.send(Change { breaker, to, reason, time });
        }
    }
}
