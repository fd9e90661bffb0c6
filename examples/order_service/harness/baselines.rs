//! The builds to compare with: the shop's own `routes.rs`, compiled over other calls.

#![allow(clippy::duplicate_mod, reason = "the endpoints are written once")]

/// No attributes at all.
#[path = "../shop"]
pub mod bare {
    pub mod routes;

    use crate::shop::client::{charge, price, recommend, refund};
}

/// What is often tried first: `charge` has the shop's timeout and attempts, with no breaker and no
/// retry budget. Its instances are made at run time, so only the comparison lists them.
#[path = "../shop"]
pub mod retrying {
    pub mod routes;

    use std::sync::LazyLock;

    use anyhow::Result;
    use resilience_core::{Retry, Timeout, http, registry};

    use crate::shop::Payment;
    use crate::shop::client::{self, Providers, price, recommend, refund};

    static POLICIES: LazyLock<(Retry, Timeout)> = LazyLock::new(|| {
        let shop = registry().retry("payment").expect("`charge` declares it").snapshot().settings;
        let after = registry().timeout("payment").expect("and this").snapshot().settings.after;
        let retry = Retry::builder("storm").attempts(shop.attempts).delay(shop.delay).budget(None);
        let timeout = Timeout::builder("storm").after(after);
        // Only `idempotent` repeats an attempt that timed out, as the shop's retry does.
        (
            retry.register().expect("valid settings").idempotent(),
            timeout.register().expect("valid settings"),
        )
    });

    async fn charge(providers: &Providers, payment: Payment) -> Result<()> {
        let (retry, timeout) = &*POLICIES;
        let attempt = || timeout.call(client::charge(providers, payment));
        retry.call_when(attempt, |error| !http::is_callers_fault(error)).await
    }
}
