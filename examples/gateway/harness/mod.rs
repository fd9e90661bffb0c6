//! The world around the gateway: its providers, its clients, the troubles and the measuring.

mod claims;
#[path = "../../order_service/harness/loopback.rs"]
mod loopback;
mod providers;
mod serve;
mod traffic;
mod troubles;

use anyhow::Result;
use reqwest::Url;

use crate::gateway::Gateway;
use crate::routes;
use providers::Mocks;
pub use serve::serve;
use traffic::Traffic;

pub async fn check() -> Result<()> {
    let (gateway, mocks) = start().await?;
    let (traffic, log) = Traffic::start(gateway)?;
    let periods = troubles::play(&mocks, &traffic).await?;

    // In a fleet, a plan's last tokens are spent slowly. If they never are, a claim says so.
    let mut calls = Vec::new();
    _ = troubles::until(|| {
        calls.extend(log.try_iter());
        claims::is_trial_used_up(&calls)
    })
    .await;
    traffic.stop().await;
    calls.extend(log.try_iter());
    claims::verify(&periods, &calls)
}

/// Starts the providers and the gateway, and gives the gateway's address.
async fn start() -> Result<(Url, Mocks)> {
    let (providers, mocks) = providers::start().await?;
    let gateway = Gateway::new(loopback::client().build()?, providers)?;
    Ok((loopback::serve(routes::router(gateway)).await?, mocks))
}
