//! Every shape of function that the attributes accept. Generated code must stay silent under the
//! strictest lints.
#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]
#![allow(clippy::unused_async, reason = "the bodies stand in for real calls")]

#[macro_use]
mod everywhere;

mod advice;
mod arguments;
mod blocks;
mod fallbacks;
mod forbidden_lints;
mod futures;
mod other_macros;
mod own_macros;
mod stale_keys;

use resilience_core::Unavailable;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Error {
    #[error("down")]
    Down,
    #[error("forbidden")]
    Forbidden,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl Error {
    fn is_forbidden(&self) -> bool {
        *self == Self::Forbidden
    }
}

type Result<T> = std::result::Result<T, Error>;

fn assert_send<T: Send>(future: T) -> T {
    future
}

mod gated {
    shapes_under!(
        [#[resilience_core::circuit_breaker] #[resilience_core::bulkhead(max = 9)]],
        owned_results: [],
        fails_first: false
    );
}

mod retried {
    shapes_under!(
        [
            #[resilience_core::timeout("1s")]
            #[resilience_core::retry(attempts = 2, idempotent)]
            #[resilience_core::circuit_breaker(window = 1000)]
            #[resilience_core::rate_limit(rate = 1000)]
            #[resilience_core::bulkhead(max = 9)]
        ],
        owned_results: [],
        fails_first: true
    );
}

mod stale {
    shapes_under!(
        [#[resilience_core::retry(attempts = 2)] #[resilience_core::circuit_breaker(window = 1000)]],
        owned_results: [#[resilience_core::fallback(stale = "1m", scope = (), only_unavailable, ignore = |_| false)]],
        fails_first: true
    );
}

/// It is here since `#[tokio::test]` itself allows some of the lints that are forbidden there.
#[tokio::test(start_paused = true)]
async fn functions_work_where_lints_are_forbidden() {
    assert_eq!(
        forbidden_lints::results().await,
        [1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].map(Ok)
    );
}
