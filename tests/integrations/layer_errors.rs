//! Layers that cannot be built.

use resilience_core::tower::ResilienceLayer;
use resilience_core::{CircuitBreaker, RateLimit, bulkhead, registry, testing};

#[bulkhead(name = "unsized")]
#[allow(dead_code, reason = "only its declaration matters")]
async fn lacks_max() -> std::io::Result<()> {
    Ok(())
}

#[test]
fn each_mistake_is_named_when_the_layer_is_built() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("plain").register().unwrap();
    CircuitBreaker::builder("hosts").keyed().register().unwrap();
    RateLimit::builder("plans").computed_rate().register().unwrap();
    let layer = ResilienceLayer::builder;
    let plain = || layer().circuit_breaker("plain");

    for (error, expected) in [
        (layer().build().err(), "the layer protects nothing"),
        (layer().circuit_breaker("plian").build().err(), "no circuit_breaker is named `plian`"),
        (plain().timeout("plain").build().err(), "no timeout is named `plain`"),
        (plain().bulkhead("unsized").build().err(), "bulkhead `unsized`: nothing supplies `max`"),
        (plain().circuit_breaker("hosts").build().err(), "has `plain` and `hosts`"),
        (
            layer().circuit_breaker("hosts").build().err(),
            "`hosts` has keys, but the layer has none",
        ),
        (layer().rate_limit("plans").key(|id: &u8| *id).build().err(), "`plans` computes `rate`"),
        (plain().key(|id: &u8| *id).build().err(), "has keys (circuit_breaker `plain`)"),
    ] {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(registry().circuit_breaker("plian").is_none());
}

#[test]
fn the_advice_for_an_unknown_name_has_the_required_setting() {
    let _isolation = testing::isolate();
    let layer = ResilienceLayer::builder;
    for (layer, advice) in [
        (layer().circuit_breaker("stock"), r#"`#[circuit_breaker(name = "stock")]`"#),
        (layer().rate_limit("stock"), r#"`#[rate_limit(name = "stock", rate = …)]`"#),
        (layer().bulkhead("stock"), r#"`#[bulkhead(name = "stock", max = …)]`"#),
        (layer().timeout("stock"), r#"`#[timeout(name = "stock", after = …)]`"#),
    ] {
        let message = layer.build().unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn an_unknown_name_gets_a_short_list_with_the_likeliest_first() {
    let _isolation = testing::isolate();
    for name in (0..30).map(|number| format!("a{number}")).chain(["stock".into()]) {
        CircuitBreaker::builder(name).register().unwrap();
    }
    let error = ResilienceLayer::builder().circuit_breaker("stok").build().unwrap_err();
    let (message, hidden) = (error.to_string(), registry().snapshot().circuit_breakers.len() - 10);
    assert!(message.contains("`stok` (declared: `stock`, `"), "{message}");
    assert!(message.contains(&format!("` and {hidden} more)")), "{message}");
}
