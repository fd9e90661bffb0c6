//! Five replicas, each a process, share an outage, a quota and a control. `replica.rs` has the part that
//! a service would write. It uses `REDIS_URL`, or starts `redis-server` or `valkey-server` from the path.
//!
//! Run it with `cargo run --example fleet --features fleet`.

mod processes;
mod replica;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use anyhow::Result;
use axum::{Router, http::StatusCode, routing::post};
use processes::{Replica, ask_all, until_all};
use tokio::net::TcpListener;

static IS_PAYMENT_DOWN: AtomicBool = AtomicBool::new(false);
static FAILED_CHARGES: AtomicU32 = AtomicU32::new(0);
static MESSAGES: AtomicU32 = AtomicU32::new(0);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (url, _server) = processes::server()?;
    if let Some(providers) = std::env::args().nth(2) {
        return replica::run(&url, &providers).await;
    }
    let providers = start_providers().await?;
    let mut replicas: Vec<_> =
        (0..5).map(|_| Replica::start(&url, providers)).collect::<Result<_>>()?;
    until_all(&mut replicas, "fleet", &["5 replicas"]).await?;
    println!("5 replicas have joined, and each charges one customer a second");

    println!(
        "\nEach replica tries to send 50 messages a second for 4 s. The quota is 50 a second."
    );
    let sent = ask_all(&mut replicas, "campaign").await?.join(" + ");
    println!("  of 1000 messages, the provider got {sent} = {}", MESSAGES.load(Relaxed));

    println!(
        "\nPayment goes down. Alone, each replica would wait for 10 failures of its own, or more."
    );
    IS_PAYMENT_DOWN.store(true, Relaxed);
    let took = until_all(&mut replicas, "state", &["open", "half_open"]).await?;
    println!("  all are open after {took:.1?} and {} failed calls", FAILED_CHARGES.load(Relaxed));
    IS_PAYMENT_DOWN.store(false, Relaxed);
    let took = until_all(&mut replicas, "state", &["closed"]).await?;
    println!("  payment is back, and all are closed after {took:.1?}");

    println!("\nAna stops the payments, through the first replica.");
    replicas[0].ask("hold").await?;
    let took = until_all(&mut replicas, "state", &["forced_open"]).await?;
    println!("  all are forced open after {took:.0?}");
    replicas[4].ask("reset").await?;
    let took = until_all(&mut replicas, "state", &["closed"]).await?;
    println!("  a reset through the last one closes all after {took:.0?}");

    for replica in replicas {
        replica.stop().await?;
    }
    Ok(())
}

async fn start_providers() -> Result<SocketAddr> {
    let charge = async || {
        let is_down = IS_PAYMENT_DOWN.load(Relaxed);
        FAILED_CHARGES.fetch_add(is_down.into(), Relaxed);
        if is_down { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }
    };
    let sms = async || _ = MESSAGES.fetch_add(1, Relaxed);
    let router = Router::new().route("/charge", post(charge)).route("/sms", post(sms));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(address)
}
