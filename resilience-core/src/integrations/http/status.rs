//! The statuses that count against a server.

use http::StatusCode;

/// 5xx, or an invalid status above that, which RFC 9110 says to treat alike.
pub(super) fn is_servers_error(status: StatusCode) -> bool {
    status.as_u16() >= 500
}

/// Whether a status tells a client that the server is not keeping up.
pub(super) fn is_failing(status: StatusCode) -> bool {
    is_servers_error(status)
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}
