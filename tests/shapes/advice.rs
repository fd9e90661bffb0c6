//! What the compile errors advise does compile, and works.

use resilience_core::testing::isolate;
use resilience_core::{Unavailable, circuit_breaker, fallback, http, registry};

use crate::{Error, Result};

#[tokio::test]
async fn an_error_type_from_another_crate_goes_in_a_box_or_in_anyhow() {
    type Boxed = Box<dyn std::error::Error + Send + Sync>;

    #[circuit_breaker(name = "advice_foreign", rules = http::Rules)]
    async fn boxed(client: &reqwest::Client) -> std::result::Result<reqwest::Response, Boxed> {
        Ok(client.get("no url").send().await?)
    }

    #[circuit_breaker(name = "advice_foreign", rules = http::Rules)]
    async fn any(client: &reqwest::Client) -> anyhow::Result<reqwest::Response> {
        Ok(client.get("no url").send().await?)
    }

    let (_isolation, client) = (isolate(), reqwest::Client::new());
    assert!(boxed(&client).await.unwrap_err().is::<reqwest::Error>());
    registry().circuit_breaker("advice_foreign").unwrap().force_open();
    assert!(boxed(&client).await.unwrap_err().is::<Unavailable>());
    assert!(any(&client).await.unwrap_err().is::<Unavailable>());
}

/// It has no `From<Unavailable>`.
#[derive(Debug, PartialEq)]
enum Foreign {
    Down,
    NoPrice(String),
}

#[tokio::test]
async fn error_beside_a_function_converts_the_refusal_that_its_none_lets_through() {
    #[circuit_breaker(name = "advice_none")]
    #[fallback(fn = cached, error = |_| Foreign::NoPrice(sku))]
    async fn price(sku: String) -> std::result::Result<u32, Foreign> {
        drop(sku);
        Err(Foreign::Down)
    }

    async fn cached(sku: String) -> Option<u32> {
        (sku == "tea").then_some(450)
    }

    let _isolation = isolate();
    assert_eq!(price("tea".into()).await, Ok(450));
    assert_eq!(price("gin".into()).await, Err(Foreign::Down));
    registry().circuit_breaker("advice_none").unwrap().force_open();
    assert_eq!(crate::assert_send(price("tea".into())).await, Ok(450));
    assert_eq!(price("gin".into()).await, Err(Foreign::NoPrice("gin".into())));

    let mut fallbacks = registry().snapshot().fallbacks.into_iter();
    let served = fallbacks.find(|fallback| fallback.name.contains("lets_through")).unwrap();
    assert_eq!((served.served_fn, served.served_error), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn error_beside_a_function_answers_where_a_value_is_withheld() {
    #[circuit_breaker(critical)]
    async fn charge() -> Result<u32> {
        std::future::pending().await
    }

    #[resilience_core::timeout("1s")]
    #[fallback(error = |_| Error::Forbidden, fn = free)]
    async fn checkout() -> Result<u32> {
        charge().await
    }

    fn free() -> u32 {
        0
    }

    let _isolation = isolate();
    assert_eq!(checkout().await, Err(Error::Forbidden));
}

#[tokio::test]
async fn fn_can_be_written_raw_as_an_editor_completes_it() {
    #[fallback(r#fn = u32::default)]
    async fn count() -> Result<u32> {
        Err(Error::Down)
    }

    assert_eq!(count().await, Ok(0));
}
