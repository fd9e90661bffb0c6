//! Callers who arrive at random, however long the earlier ones are kept waiting.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Body;
use axum::http::Uri;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use crate::server;
use crate::trouble::{AFTERMATH, PATIENCE, SURGE_RATE, Trouble, USUAL_RATE, WARM_UP};

const SEED: u64 = 1;

/// Percentages, as the simulator counts them.
pub struct Score {
    /// Calls served, of those that the server could have served from the start of the trouble.
    pub served: f64,
    /// Calls sent, of those made while it could serve none.
    pub wasted: Option<f64>,
}

/// One call, not yet sent.
pub struct Request {
    link: Arc<Link>,
    is_hopeless: bool,
}

struct Link {
    client: Client<HttpConnector, Body>,
    uri: Uri,
    wasted: AtomicU32,
}

impl Request {
    pub async fn send(self) -> io::Result<()> {
        let Link { client, uri, wasted } = &*self.link;
        wasted.fetch_add(self.is_hopeless.into(), Relaxed);
        let status = client.get(uri.clone()).await.map_err(io::Error::other)?.status();
        if status.is_success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }
}

/// Plays the trouble on a server of its own.
pub async fn play<F>(trouble: Trouble, guard: impl Fn(Request) -> F) -> io::Result<Score>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let start = Instant::now();
    let port = server::start(trouble, start)?;
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let link = Arc::new(Link {
        client: Client::builder(TokioExecutor::new()).build(connector),
        uri: format!("http://{}/", port.local_addr()?).parse().map_err(io::Error::other)?,
        wasted: AtomicU32::new(0),
    });

    let mut random = fastrand::Rng::with_seed(SEED);
    let (mut next, mut calls) = (Duration::ZERO, JoinSet::new());
    let (mut possible, mut hopeless) = (0.0, 0);
    while next < WARM_UP + trouble.lasts() + AFTERMATH {
        sleep_until(start + next).await;
        let is_surging = trouble.is_on(next) && trouble == Trouble::Surge;
        let is_hopeless = trouble.is_on(next) && !is_surging;
        let rate = if is_surging { SURGE_RATE } else { USUAL_RATE };
        let counts = next >= WARM_UP && !is_hopeless;
        hopeless += u32::from(is_hopeless);
        possible += f64::from(counts) * (server::capacity() / rate).min(1.0);

        let call = guard(Request { link: Arc::clone(&link), is_hopeless });
        calls.spawn(async move { matches!(timeout(PATIENCE, call).await, Ok(Ok(()))) && counts });
        next += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / rate);
    }

    let served: f64 = calls.join_all().await.into_iter().map(f64::from).sum();
    let wasted = f64::from(link.wasted.load(Relaxed));
    Ok(Score {
        served: (100.0 * served / possible).min(100.0),
        wasted: (hopeless > 0).then(|| 100.0 * wasted / f64::from(hopeless)),
    })
}
