//! The world around the shop: its providers, its shoppers, the outage and the measuring.

mod baselines;
mod claims;
mod clock;
mod health;
mod log;
mod loopback;
mod outage;
mod providers;
mod run;
mod serve;
mod shoppers;
mod table;

use std::sync::Arc;

use health::Switchboard;
use run::Runner;
pub use serve::serve;

/// Plays one outage to three builds of the shop at once, each with providers of its own.
pub async fn compare() -> anyhow::Result<()> {
    clock::drive(play_and_judge()).await
}

async fn play_and_judge() -> anyhow::Result<()> {
    let board = Arc::<Switchboard>::default();
    let bare = Runner::start(baselines::bare::routes::router, &board);
    let retrying = Runner::start(baselines::retrying::routes::router, &board);
    let protected = Runner::start(crate::shop::routes::router, &board);

    let changes = outage::play(&board).await;

    let (bare, retrying, protected) =
        tokio::try_join!(bare.finish(), retrying.finish(), protected.finish())?;
    table::print(&bare, &retrying, &protected);
    claims::verify(&bare, &retrying, &protected, &changes)
}
