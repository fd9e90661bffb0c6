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
    let (traffic, calls) = Traffic::start(gateway)?;
    let periods = troubles::play(&mocks, &traffic).await?;
    traffic.stop().await;
    claims::verify(&periods, &calls.try_iter().collect::<Vec<_>>())
}

/// Starts the providers and the gateway, and gives the gateway's address.
async fn start() -> Result<(Url, Mocks)> {
    let (providers, mocks) = providers::start().await?;
    let gateway = Gateway::new(loopback::client().build()?, providers)?;
    Ok((loopback::serve(routes::router(gateway)).await?, mocks))
}
