//! Puts one provider after another in trouble.
//!
//! Each step waits for a number of calls, not for a time, so a busy machine measures as many.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep, timeout};

use super::providers::{Health, Mock, Mocks};
use super::traffic::Traffic;

const INTERACTIVE_CALLS_PER_PERIOD: u32 = 180;
const CALLS_TO_BE_IN_USE: u32 = 20;

/// The time in which one provider was in trouble.
pub struct Period {
    pub provider: &'static str,
    pub health: Health,
    pub time: Range<Instant>,
    /// The calls that met the trouble.
    pub reached: u32,
}

pub async fn play(mocks: &Mocks, traffic: &Traffic) -> Result<Vec<Period>> {
    for mock in mocks {
        until_in_use(mock).await?;
    }
    let troubles = [Health::Down, Health::Hung, Health::Throttling, Health::Stalled];
    println!("all are healthy");
    until_a_period_ends(traffic).await?;

    let mut periods = Vec::new();
    for (mock, health) in mocks.iter().cycle().zip(troubles) {
        println!("{} is {health}", mock.name);
        mock.set(health);
        let began = Instant::now();
        until_a_period_ends(traffic).await?;
        let time = began..Instant::now();
        periods.push(Period { provider: mock.name, health, time, reached: mock.calls() });

        mock.set(Health::Healthy);
        until_in_use(mock).await?;
    }
    Ok(periods)
}

async fn until_a_period_ends(traffic: &Traffic) -> Result<()> {
    let goal = traffic.interactive_calls() + INTERACTIVE_CALLS_PER_PERIOD;
    until(|| traffic.interactive_calls() >= goal).await.context("the traffic has stopped")
}

async fn until_in_use(mock: &Mock) -> Result<()> {
    let waiting = until(|| mock.calls() >= CALLS_TO_BE_IN_USE);
    waiting.await.with_context(|| format!("{} is healthy, but gets no calls", mock.name))
}

/// The limit only ends a run in which the condition never comes.
pub async fn until(mut condition: impl FnMut() -> bool) -> Result<()> {
    let polling = async {
        while !condition() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    Ok(timeout(Duration::from_secs(60), polling).await?)
}
