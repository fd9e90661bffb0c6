//! The gateway, left running under load for someone to break and watch.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use reqwest::Url;
use resilience_core::admin::Admin;
use resilience_core::registry;
use tokio::signal::ctrl_c;

use super::loopback;
use super::providers::{Health, Mocks};
use super::traffic::Traffic;

pub async fn serve() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_ansi(false).with_target(false).init();

    let (gateway, mocks) = super::start().await?;
    let back_office = Router::new()
        .route("/providers/{provider}/{health}", post(switch))
        .with_state(mocks)
        .nest_service("/resilience", Admin::new(registry()).router());
    print_guide(&gateway, &loopback::serve(back_office).await?);

    let (traffic, _) = Traffic::start(gateway)?;
    ctrl_c().await?;
    traffic.stop().await;
    Ok(())
}

async fn switch(
    State(mocks): State<Mocks>,
    Path((provider, health)): Path<(String, Health)>,
) -> Result<String, (StatusCode, &'static str)> {
    let mock = mocks.iter().find(|mock| mock.name == provider);
    mock.ok_or((StatusCode::NOT_FOUND, "no such provider\n"))?.set(health);
    let change = format!("{provider} is {health}");
    tracing::info!("{change}");
    Ok(change + "\n")
}

fn print_guide(gateway: &Url, back_office: &Url) {
    let curl = "curl --noproxy '*'";
    println!(
        r#"The gateway is running under load.

  Gateway      {gateway}
  Status page  {back_office}resilience/

Put a provider (alpha, beta or gamma) in trouble, and mend it. A stalled one hangs after its head:
  {curl} -X POST {back_office}providers/alpha/down
  {curl} -X POST {back_office}providers/alpha/hung
  {curl} -X POST {back_office}providers/alpha/stalled
  {curl} -X POST {back_office}providers/alpha/throttling
  {curl} -X POST {back_office}providers/alpha/healthy

Ask as a tenant (enterprise, team, or trial, which soon runs out of tokens):
  {curl} -iN {gateway}team/answers -H 'content-type: application/json' -d '{{"max_tokens": 100}}'

Ctrl-C stops it.
"#
    );
}
