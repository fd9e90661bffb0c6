//! A hedge cuts the tail: one attempt in a hundred is very slow, and hardly any call is.

use std::io;
use std::time::Duration;

use resilience_core::{hedge, registry};
use tokio::time::{Instant, sleep};

async fn look_up() -> io::Result<()> {
    let millis = if fastrand::u8(..100) == 0 { 1000 } else { fastrand::u64(8..=12) };
    sleep(Duration::from_millis(millis)).await;
    Ok(())
}

#[hedge(name = "look_up", idempotent)]
async fn hedged_look_up() -> io::Result<()> {
    look_up().await
}

async fn slow_calls(call: impl AsyncFn() -> io::Result<()>) -> io::Result<u32> {
    let mut slow = 0;
    for _ in 0..10_000 {
        let began = Instant::now();
        call().await?;
        slow += u32::from(began.elapsed() > Duration::from_millis(100));
    }
    Ok(slow)
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> io::Result<()> {
    fastrand::seed(1);
    println!("plain:  {} of 10000 calls took over 100 ms", slow_calls(look_up).await?);
    println!("hedged: {} did", slow_calls(hedged_look_up).await?);
    let hedge = registry().hedge("look_up").expect("it is declared above").snapshot();
    println!(
        "that took {} more attempts, each after {:?}",
        hedge.hedges,
        hedge.after.unwrap_or_default()
    );
    Ok(())
}
