//! The HTTP statuses that count against a server, under gRPC too.

use http::StatusCode;

/// Whether a status, as a client sees it, says that the server is not keeping up.
pub(super) fn is_failing(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}
