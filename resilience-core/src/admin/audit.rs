//! The log of requests that lacked the right token.

use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::http::Extensions;
use axum::http::request::Parts;
use tokio::time::Instant;
use tracing::field::{DisplayValue, display};

use crate::util::sync::Mutex;

const PERIOD: Duration = Duration::from_secs(60);
const LINES_IN_A_PERIOD: u64 = 10;

/// Throttled, as anyone who reaches the router can cause a line.
#[derive(Default)]
pub(super) struct DenialLog(Mutex<Allowance>);

#[derive(Default)]
struct Allowance {
    renewed: Option<Instant>,
    lines_left: u64,
    suppressed: u64,
}

impl DenialLog {
    pub(super) fn write(&self, request: &Parts, cause: &str) {
        let Some(suppressed) = self.0.lock().take_line() else { return };
        tracing::warn!(
            target: "resilience",
            path = request.uri.path(),
            peer = peer(&request.extensions),
            suppressed = (suppressed > 0).then_some(suppressed),
            "refused an admin request: {cause}"
        );
    }
}

impl Allowance {
    /// If a line may be written, the number that were denied since the last.
    fn take_line(&mut self) -> Option<u64> {
        if self.renewed.is_none_or(|renewed| renewed.elapsed() >= PERIOD) {
            (self.renewed, self.lines_left) = (Some(Instant::now()), LINES_IN_A_PERIOD);
        }
        if self.lines_left == 0 {
            self.suppressed += 1;
            return None;
        }
        self.lines_left -= 1;
        Some(std::mem::take(&mut self.suppressed))
    }
}

/// The client's address as a log field, if the server tells it.
pub(super) fn peer(extensions: &Extensions) -> Option<DisplayValue<SocketAddr>> {
    extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| display(peer.0))
}
