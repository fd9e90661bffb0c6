//! Compiles and runs the examples in the README and under `docs/`.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)+) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )+};
}

pages! {
    readme: "README.md",
    algorithms: "docs/algorithms.md",
    architecture: "docs/architecture.md",
    bulkhead: "docs/bulkhead.md",
    circuit_breaker: "docs/circuit_breaker.md",
    concepts: "docs/concepts.md",
    failover: "docs/failover.md",
    fallback: "docs/fallback.md",
    fleet: "docs/fleet.md",
    getting_started: "docs/getting-started.md",
    hedge: "docs/hedge.md",
    integrations: "docs/integrations.md",
    logs: "docs/logs.md",
    metrics: "docs/metrics.md",
    operations: "docs/operations.md",
    rate_limit: "docs/rate_limit.md",
    recipes: "docs/recipes.md",
    reference: "docs/reference.md",
    resilience4j: "docs/resilience4j.md",
    retry: "docs/retry.md",
    settings: "docs/settings.md",
    status_page: "docs/status-page.md",
    testing: "docs/testing.md",
    timeout: "docs/timeout.md",
    traces: "docs/traces.md",
}
