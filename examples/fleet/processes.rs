//! The processes that the example starts. They end when they are dropped.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// The URL of a server, and its process if it was started here.
pub fn server() -> Result<(String, Option<Child>)> {
    if let Ok(url) = std::env::var("REDIS_URL") {
        return Ok((url, None));
    }
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    for program in ["redis-server", "valkey-server"] {
        let started = Command::new(program)
            .args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""])
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn();
        match started {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            started => return Ok((format!("redis://{address}"), Some(started?))),
        }
    }
    bail!(
        "this example needs Redis or Valkey. Install one (`apt install redis-server`, or `brew install \
         valkey`), or set REDIS_URL to a server of yours, such as redis://localhost:6379"
    )
}

pub struct Replica {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Replica {
    pub fn start(url: &str, providers: SocketAddr) -> Result<Self> {
        let mut process = Command::new(std::env::current_exe()?)
            .env("REDIS_URL", url)
            .args(["replica", &providers.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().context("it is piped")?).lines();
        Ok(Self { process, answers })
    }

    pub async fn ask(&mut self, order: &str) -> Result<String> {
        let orders = self.process.stdin.as_mut().context("it is piped")?;
        orders.write_all(format!("{order}\n").as_bytes()).await?;
        self.answers.next_line().await?.context("a replica has ended")
    }

    /// The end of its input has it leave the fleet.
    pub async fn stop(mut self) -> Result<()> {
        ensure!(self.process.wait().await?.success(), "a replica has failed");
        Ok(())
    }
}

pub async fn ask_all(replicas: &mut [Replica], order: &str) -> Result<Vec<String>> {
    try_join_all(replicas.iter_mut().map(|replica| replica.ask(order))).await
}

/// Asks until all give an `expected` answer, and tells how long that took.
pub async fn until_all(
    replicas: &mut [Replica],
    order: &str,
    expected: &[&str],
) -> Result<Duration> {
    let began = Instant::now();
    loop {
        let answers = ask_all(replicas, order).await?;
        if answers.iter().all(|answer| expected.contains(&answer.as_str())) {
            return Ok(began.elapsed());
        }
        // Longer than the replicas of an interrupted run are counted.
        ensure!(began.elapsed().as_secs() < 40, "expected {expected:?}, and got {answers:?}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
