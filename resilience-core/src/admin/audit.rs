//! Logs the requests that lacked the right token, with their path and peer.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use axum::http::Extensions;
use axum::http::request::Parts;
use tracing::field::{DisplayValue, display};

use crate::observe::throttle::LogThrottle;
use crate::util::clock::Clock;

/// The most lines that are written at once.
const BURST: u64 = 10;

/// It is throttled, because anyone who reaches the router can cause a line.
pub(super) struct DenialLog {
    clock: Clock,
    throttle: LogThrottle,
}

impl Default for DenialLog {
    fn default() -> Self {
        Self { clock: Clock::start(), throttle: LogThrottle::default() }
    }
}

impl DenialLog {
    pub(super) fn write(&self, request: &Parts, cause: &str) {
        let Some(suppressed) = self.throttle.take_token(self.clock.now(), BURST) else { return };
        tracing::warn!(
            target: "resilience",
            path = request.uri.path(),
            peer = peer(&request.extensions),
            suppressed = (suppressed > 0).then_some(suppressed),
            "refused an admin request: {cause}"
        );
    }
}

/// The client's address as a log field, if the server tells it.
pub(super) fn peer(extensions: &Extensions) -> Option<DisplayValue<SocketAddr>> {
    extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| display(peer.0))
}
