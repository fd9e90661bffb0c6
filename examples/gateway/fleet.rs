//! With `REDIS_URL` set, the gateway shares its quotas and its providers' outages with its replicas.

use anyhow::Result;

pub async fn run_in(name: &str, work: impl Future<Output = Result<()>>) -> Result<()> {
    match std::env::var_os("REDIS_URL") {
        Some(url) => run_as_replica(&url.to_string_lossy(), name, work).await,
        None => work.await,
    }
}

#[cfg(feature = "fleet")]
async fn run_as_replica(
    url: &str,
    name: &str,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    use resilience_core::{Fleet, registry};

    let fleet = registry().join(Fleet::new(url, name)?).await;
    // A missing server is no error, so say whether it was found.
    let report = || match fleet.status() {
        status if status.is_connected => println!("Connected to the fleet `{name}`."),
        status => println!("Alone, not in the fleet: {}", status.problem.unwrap_or_default()),
    };
    report();
    let result = work.await;
    report();
    fleet.leave().await;
    result
}

#[cfg(not(feature = "fleet"))]
#[expect(clippy::unused_async, reason = "it stands in for the function above")]
async fn run_as_replica(_: &str, _: &str, _: impl Future<Output = Result<()>>) -> Result<()> {
    anyhow::bail!(
        "REDIS_URL is set, but this build cannot join a fleet. Unset it, or run \
         `cargo run --example gateway --features fleet`"
    )
}
