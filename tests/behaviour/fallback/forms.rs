//! The `fn`, `value` and `error` forms.

use std::cell::Cell;

use resilience_core::UnavailableKind::{CircuitOpen, TimedOut};
use resilience_core::{Cause, circuit_breaker, fallback, registry, retry, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn the_fallback_sees_the_bodys_error_and_the_caller_gets_the_fallbacks() {
    #[fallback(fn = second_source)]
    async fn call() -> Result {
        Err(Error::Down)
    }
    async fn second_source(cause: Cause<u32, Error>) -> Result {
        assert_eq!(cause, Cause::Error(Error::Down));
        Err(Error::NotFound)
    }
    let _test = Test::begin();
    assert_eq!(call().await, Err(Error::NotFound));
}

#[tokio::test(start_paused = true)]
async fn the_fallback_is_told_which_policy_refused() {
    #[circuit_breaker(window = 1)]
    #[timeout("1s")]
    #[fallback(fn = explain)]
    async fn call() -> Result<String> {
        std::future::pending().await
    }
    fn explain(cause: Cause<String, Error>) -> String {
        let Cause::Unavailable(unavailable) = cause else { panic!("{cause:?}") };
        format!("{:?}", unavailable.kind())
    }
    let _test = Test::begin();
    assert_eq!(call().await.unwrap(), "TimedOut");
    assert_eq!(call().await.unwrap(), "CircuitOpen");
}

#[tokio::test(start_paused = true)]
async fn none_lets_the_original_failure_through() {
    #[circuit_breaker(window = 2)]
    #[fallback(fn = list_price)]
    async fn price(_sku: &str) -> Result {
        Err(Error::Down)
    }
    fn list_price(sku: &str) -> Option<u32> {
        (sku == "tea").then_some(450)
    }
    let _test = Test::begin();
    assert_eq!((price("tea").await, price("coffee").await), (Ok(450), Err(Error::Down)));
    assert_eq!((price("tea").await, refusal(price("coffee").await)), (Ok(450), CircuitOpen));
}

#[tokio::test(start_paused = true)]
async fn a_methods_fallback_takes_self_and_the_arguments_as_they_were_passed() {
    struct Catalog(&'static str);
    impl Catalog {
        #[fallback(fn = Self::placeholder)]
        async fn title(&self, mut sku: String) -> Result<String> {
            sku.push_str(self.0);
            Err(Error::Down)
        }
        async fn placeholder(&self, sku: String) -> String {
            format!("{} {sku}", self.0)
        }
    }
    let _test = Test::begin();
    assert_eq!(Catalog("item").title("42".into()).await.unwrap(), "item 42");
}

#[tokio::test(start_paused = true)]
async fn a_value_is_evaluated_only_when_needed() {
    #[fallback(value = { evaluated.set(evaluated.get() + 1); 0 })]
    async fn call(evaluated: &Cell<u32>, reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let evaluated = Cell::new(0);
    assert_eq!((call(&evaluated, OK).await, evaluated.get()), (Ok(1), 0));
    assert_eq!((call(&evaluated, DOWN).await, evaluated.get()), (Ok(0), 1));
}

#[tokio::test(start_paused = true)]
async fn the_error_form_replaces_only_unavailable() {
    #[circuit_breaker(window = 2, critical)]
    #[timeout("1s")]
    #[fallback(error = |unavailable| if unavailable.kind() == TimedOut { "slow" } else { "open" })]
    async fn call(reply: Reply) -> std::result::Result<u32, &'static str> {
        answer(reply).await.map_err(|_| "its own")
    }
    let _test = Test::begin();
    assert_eq!(call(DOWN).await, Err("its own"));
    assert_eq!(call(HANG).await, Err("slow"));
    assert_eq!(call(OK).await, Err("open"));
}

#[tokio::test(start_paused = true)]
async fn only_unavailable_passes_the_bodys_failures_on() {
    #[circuit_breaker(window = 3)]
    #[timeout("1s")]
    #[fallback(value = 0, only_unavailable, fail_if = |status| *status == 500)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    assert_eq!(call(DOWN).await, Err(Error::Down));
    assert_eq!(call(Reply::of(Ok(500))).await, Ok(500));
    assert_eq!((call(HANG).await, call(OK).await), (Ok(0), Ok(0)));
}

#[tokio::test(start_paused = true)]
async fn the_breaker_records_a_failure_that_the_fallback_hides() {
    #[circuit_breaker(name = "fallback.hidden")]
    #[fallback(value = 0)]
    async fn hidden(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    assert_eq!((hidden(DOWN).await, hidden(OK).await), (Ok(0), Ok(1)));
    assert_eq!(breaker("fallback.hidden").snapshot().failures, 1);
    let fallbacks = registry().snapshot().fallbacks;
    let own = fallbacks.iter().find(|fallback| fallback.name.ends_with("::hidden")).unwrap();
    assert_eq!((own.calls, own.served_value, own.served()), (2, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn an_owned_argument_is_cloned_only_if_it_can_be_needed_again() {
    struct Counted<'a>(&'a Cell<u32>);
    impl Clone for Counted<'_> {
        fn clone(&self) -> Self {
            self.0.set(self.0.get() + 1);
            Self(self.0)
        }
    }
    #[circuit_breaker]
    #[fallback(fn = zero)]
    async fn not_needed(_order: Counted<'_>) -> Result {
        Err(Error::Down)
    }
    #[fallback(fn = from_order)]
    async fn for_the_fallback(_order: Counted<'_>) -> Result {
        Err(Error::Down)
    }
    #[retry(attempts = 3)]
    async fn for_two_retries(_order: Counted<'_>) -> Result {
        Err(Error::Down)
    }
    fn zero() -> u32 {
        0
    }
    fn from_order(_order: Counted<'_>) -> u32 {
        0
    }
    let _test = Test::begin();
    let clones = Cell::new(0);
    assert_eq!((not_needed(Counted(&clones)).await, clones.take()), (Ok(0), 0));
    assert_eq!((for_the_fallback(Counted(&clones)).await, clones.take()), (Ok(0), 1));
    assert_eq!((for_two_retries(Counted(&clones)).await, clones.take()), (Err(Error::Down), 2));
}
