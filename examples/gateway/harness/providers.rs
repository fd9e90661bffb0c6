//! Three model providers, each with a switch that puts it in trouble.

use std::fmt;
use std::future::pending;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::loopback;
use crate::model::{Prompt, Provider};

const TIME_PER_TOKEN: Duration = Duration::from_millis(20);

/// An answer's last token, by which a client knows that it has all of it.
pub const LAST_TOKEN: &str = "end\n";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    #[default]
    Healthy,
    /// Answers 500.
    Down,
    /// Sends nothing.
    Hung,
    /// Sends the head of a good response, and then nothing.
    Stalled,
    /// Answers 429.
    Throttling,
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub type Mocks = Vec<Arc<Mock>>;

#[derive(Default)]
pub struct Mock {
    pub name: &'static str,
    health: Mutex<Health>,
    calls: AtomicU32,
}

impl Mock {
    pub fn set(&self, health: Health) {
        *self.health.lock().unwrap() = health;
        self.calls.store(0, Relaxed);
    }

    /// The calls that have arrived since its health was last set.
    pub fn calls(&self) -> u32 {
        self.calls.load(Relaxed)
    }
}

pub async fn start() -> anyhow::Result<(Vec<Provider>, Mocks)> {
    let (mut providers, mut mocks) = (Vec::new(), Vec::new());
    for (name, calls_per_second) in [("alpha", 1000), ("beta", 500), ("gamma", 500)] {
        let mock = Arc::new(Mock { name, ..Mock::default() });
        let router = Router::new().route("/", post(complete)).with_state(Arc::clone(&mock));
        providers.push(Provider { name, url: loopback::serve(router).await?, calls_per_second });
        mocks.push(mock);
    }
    Ok((providers, mocks))
}

async fn complete(State(mock): State<Arc<Mock>>, Json(prompt): Json<Prompt>) -> Response {
    mock.calls.fetch_add(1, Relaxed);
    let health = *mock.health.lock().unwrap();
    match health {
        Health::Healthy => answer(&prompt).into_response(),
        Health::Down => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        Health::Hung => pending().await,
        Health::Stalled => {
            Body::from_stream(stream::pending::<anyhow::Result<String>>()).into_response()
        }
        Health::Throttling => (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")]).into_response(),
    }
}

/// As with a real model, most answers are much shorter than `max_tokens`.
fn answer(prompt: &Prompt) -> Body {
    let length = fastrand::u32(5..=15).min(prompt.max_tokens);
    Body::from_stream(stream::iter(1..=length).then(move |position| async move {
        tokio::time::sleep(TIME_PER_TOKEN).await;
        anyhow::Ok(if position == length { LAST_TOKEN } else { "word\n" })
    }))
}
