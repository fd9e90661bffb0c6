//! The protected shop, left running under load for someone to break, watch and tune.

use std::hash::{BuildHasher, RandomState};
use std::path::Path as FilePath;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::post;
use reqwest::Url;
use resilience_core::admin::Admin;
use resilience_core::registry;
use tokio::signal::ctrl_c;

use super::health::{Health, Provider, Switchboard};
use super::shoppers::Shoppers;
use super::{loopback, providers};
use crate::shop::routes;

pub async fn serve() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_ansi(false).with_target(false).init();

    // A copy, so that editing it leaves the repository as it is.
    let folder = tempfile::tempdir()?;
    let settings = folder.path().join("resilience.toml");
    std::fs::write(&settings, include_str!("../resilience.toml"))?;
    registry().watch(&settings).await?;

    let board = Arc::<Switchboard>::default();
    let (providers, _books) = providers::start(&board).await?;
    let shop = loopback::serve(routes::router(providers)).await?;

    // On a port of its own and outside the worker pool, so that it answers when the shop cannot.
    let token = fresh_token();
    let back_office = Router::new()
        .route("/providers/{provider}/{health}", post(switch))
        .with_state(Arc::clone(&board))
        .nest_service("/resilience", Admin::new(registry()).token(&token)?.router());
    let back_office = loopback::serve(back_office).await?;

    print_guide(&shop, &back_office, &token, &settings);
    Shoppers::visit(shop, board, ctrl_c()).await?;
    Ok(())
}

async fn switch(
    State(board): State<Arc<Switchboard>>,
    Path((provider, health)): Path<(Provider, Health)>,
) -> String {
    board.set(provider, health);
    let news = format!("{provider:?} is {health:?}").to_lowercase();
    tracing::info!("{news}");
    news + "\n"
}

/// `RandomState` is seeded by the operating system. A real service reads its token from a secret.
fn fresh_token() -> String {
    format!("{:016x}", RandomState::new().hash_one("token"))
}

fn print_guide(shop: &Url, back_office: &Url, token: &str, settings: &FilePath) {
    let curl = "curl --noproxy '*'";
    println!(
        r#"The shop is running under load. Ctrl-C stops it.

  Shop           {shop}
  Status page    {back_office}resilience/
  Control token  {token}
  Settings file  {settings}

Break and mend a provider (payment, pricing or recommendations):
  {curl} -X POST {back_office}providers/payment/slow
  {curl} -X POST {back_office}providers/payment/down
  {curl} -X POST {back_office}providers/pricing/hung
  {curl} -X POST {back_office}providers/payment/healthy

Place an order:
  {curl} -i {shop}orders -H 'content-type: application/json' -d '{{"id": 1, "sku": "tea"}}'

Save a change to the settings file, and it applies within two seconds.
"#,
        settings = settings.display()
    );
}
