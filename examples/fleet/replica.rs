//! One replica of the shop. It takes its orders from standard input, and answers each with a line.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use resilience_core::{Control, Fleet, Mode, circuit_breaker, rate_limit, registry};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::time::{Instant, interval};

/// An HTTP client, and the address of the payment and SMS providers.
#[derive(Clone)]
struct Providers(reqwest::Client, String);

impl Providers {
    #[circuit_breaker(name = "payment", shared)]
    async fn charge(&self) -> Result<()> {
        self.post("charge").await
    }

    #[rate_limit(name = "sms", rate = 50, shared)]
    async fn send_sms(&self) -> Result<()> {
        self.post("sms").await
    }

    async fn post(&self, path: &str) -> Result<()> {
        self.0.post(format!("http://{}/{path}", self.1)).send().await?.error_for_status()?;
        Ok(())
    }
}

pub async fn run(url: &str, providers: &str) -> Result<()> {
    let fleet = registry().join(Fleet::new(url, "example")?).await;
    let payment = registry().circuit_breaker("payment").context("`charge` declares it")?;

    let providers = Providers(reqwest::Client::builder().no_proxy().build()?, providers.into());
    let for_customers = providers.clone();
    tokio::spawn(async move {
        let mut customers = interval(Duration::from_secs(1));
        loop {
            customers.tick().await;
            let _ = for_customers.charge().await;
        }
    });

    let mut orders = BufReader::new(stdin()).lines();
    while let Some(order) = orders.next_line().await? {
        match &*order {
            "fleet" => match fleet.status() {
                status if status.is_connected => println!("{} replicas", status.replicas),
                status => println!("alone: {}", status.problem.unwrap_or_default()),
            },
            "state" => println!("{}", payment.state()),
            "campaign" => println!("{}", campaign(&providers).await),
            "hold" => {
                let control = Control::new(Mode::ForcedOpen).by("ana").because("an audit");
                fleet.hold("payment", control.lasting(Duration::from_secs(10))).await?;
                println!("held");
            }
            "reset" => {
                fleet.reset("payment").await?;
                println!("reset");
            }
            _ => bail!("unknown order: {order}"),
        }
    }
    fleet.leave().await;
    Ok(())
}

/// Tries to send 50 messages a second, the whole fleet's quota, for four seconds. Counts those sent.
async fn campaign(providers: &Providers) -> u32 {
    let (mut ticks, began, mut sent) = (interval(Duration::from_millis(20)), Instant::now(), 0);
    while ticks.tick().await - began < Duration::from_secs(4) {
        sent += u32::from(providers.send_sms().await.is_ok());
    }
    sent
}
