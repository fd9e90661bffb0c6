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
    architecture: "docs/architecture.md",
    combining: "docs/combining.md",
    fleet: "docs/fleet.md",
    integrations: "docs/integrations.md",
    metrics: "docs/metrics.md",
    operations: "docs/operations.md",
    resilience4j: "docs/resilience4j.md",
    settings: "docs/settings.md",
    status_page: "docs/status-page.md",
    testing: "docs/testing.md",
}
