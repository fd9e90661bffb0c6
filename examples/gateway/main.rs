//! A gateway streams answers from three model providers to tenants on different plans, over real
//! HTTP on loopback.
//!
//! `cargo run --example gateway` puts one provider after another in trouble, prints what it
//! measured, and fails if the gateway broke a promise.
//!
//! `cargo run --example gateway -- --serve` keeps it running with the status page, and prints how
//! to put a provider in trouble.
//!
//! With `--features fleet` and `REDIS_URL` set, either one joins a fleet.
//!
//! Start reading in `gateway.rs`, which has all of the resilience. `harness/` is the world around
//! the service.

mod fleet;
mod gateway;
mod harness;
mod model;
mod routes;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    resilience_core::registry().check()?;
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.as_slice() {
        // A fleet of its own, because the quotas that an earlier run has spent would still count.
        [] => fleet::run_in(&format!("gateway-{}", fastrand::u32(..)), harness::check()).await,
        [flag] if flag == "--serve" => fleet::run_in("gateway", harness::serve()).await,
        _ => anyhow::bail!("expected `--serve` or no argument, not {arguments:?}"),
    }
}
