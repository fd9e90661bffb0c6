//! The switches that break and mend the providers.

use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use serde::Deserialize;

pub const SLOW_ANSWER: Duration = Duration::from_secs(3);
const USUAL_ANSWER: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Payment,
    Pricing,
    Recommendations,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    #[default]
    Healthy,
    Slow,
    Down,
    Hung,
}

impl Health {
    /// A slow provider does the work and answers late, so a caller that gives up cannot know
    /// whether it was done.
    pub async fn answer<T>(
        self,
        work: impl FnOnce() -> Result<T, StatusCode>,
    ) -> Result<axum::Json<T>, StatusCode> {
        let (result, delay) = match self {
            Self::Healthy => (work(), USUAL_ANSWER),
            Self::Slow => (work(), SLOW_ANSWER),
            Self::Down => (Err(StatusCode::SERVICE_UNAVAILABLE), USUAL_ANSWER),
            Self::Hung => return std::future::pending().await,
        };
        tokio::time::sleep(delay).await;
        result.map(axum::Json)
    }
}

#[derive(Default)]
pub struct Switchboard(Mutex<[Health; 3]>);

impl Switchboard {
    pub fn get(&self, provider: Provider) -> Health {
        self.0.lock().unwrap()[provider as usize]
    }

    pub fn set(&self, provider: Provider, health: Health) {
        self.0.lock().unwrap()[provider as usize] = health;
    }
}
