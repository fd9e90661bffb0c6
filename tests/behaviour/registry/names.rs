//! One name, one instance.

use resilience_core::UnavailableKind::{CircuitOpen, RateLimited, TimedOut};
use resilience_core::{Source, bulkhead, circuit_breaker, rate_limit, registry, retry, timeout};

use crate::support::*;

const PAYMENT: &str = "names.payment";

mod refunds {
    use super::{Result, bulkhead, circuit_breaker};

    #[circuit_breaker(name = "names.payment")]
    #[bulkhead(name = "names.payment")]
    pub async fn refund() -> Result {
        Ok(1)
    }
}

#[circuit_breaker(name = PAYMENT, window = 2, critical)]
#[bulkhead(name = PAYMENT, max = 40)]
async fn charge(reply: Reply) -> Result {
    answer(reply).await
}

#[circuit_breaker(window = 1)]
async fn unnamed(reply: Reply) -> Result {
    answer(reply).await
}

struct Client;

impl Client {
    #[circuit_breaker(window = 1)]
    async fn unnamed(&self, reply: Reply) -> Result {
        answer(reply).await
    }
}

#[test]
fn this_binary_has_no_declaration_error() {
    assert_eq!(registry().check(), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_function_that_only_refers_shares_the_settings_and_state_even_if_it_runs_first() {
    let _test = Test::begin();
    refunds::refund().await.unwrap();
    play("F", charge).await;
    assert_eq!(refusal(refunds::refund().await), CircuitOpen);
    assert_eq!(pool(PAYMENT).snapshot().admitted, 2);
}

#[test]
fn everything_is_listed_before_the_first_call() {
    let _test = Test::begin();
    let snapshot = registry().snapshot();
    let payment = snapshot.circuit_breakers.iter().find(|other| other.name == PAYMENT).unwrap();
    assert!(payment.critical);
    assert_eq!(
        payment.functions,
        ["behaviour::registry::names::refunds::refund", "behaviour::registry::names::charge"]
    );
    let source = |name| payment.effective.iter().find(|other| other.name == name).unwrap().source;
    assert_eq!((source("window"), source("probes")), (Source::Attribute, Source::BuiltIn));
    assert!(snapshot.bulkheads.iter().any(|pool| pool.name == PAYMENT && pool.settings.max == 40));
}

#[test]
fn a_look_up_never_creates_and_each_kind_has_its_own_names() {
    let _test = Test::begin();
    let before = registry().snapshot().circuit_breakers.len();
    assert!(registry().circuit_breaker("names.misspelt").is_none());
    assert!(registry().rate_limit(PAYMENT).is_none());
    assert_eq!(registry().snapshot().circuit_breakers.len(), before);
}

#[tokio::test(start_paused = true)]
async fn an_unnamed_instance_is_its_functions_alone_and_has_its_path() {
    let _test = Test::begin();
    play("F", unnamed).await;
    assert_eq!(unavailable(unnamed(OK).await).name(), "behaviour::registry::names::unnamed");
    assert_eq!(Client.unnamed(DOWN).await, Err(Error::Down));
    assert_eq!(
        unavailable(Client.unnamed(OK).await).name(),
        "behaviour::registry::names::Client::unnamed"
    );
    breaker("behaviour::registry::names::Client::unnamed").reset();
    assert_eq!(Client.unnamed(OK).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn each_impl_of_a_trait_has_its_own_instance() {
    #[async_trait::async_trait]
    trait Provider {
        async fn quote(&self) -> Result;
    }
    struct Backup;
    #[async_trait::async_trait]
    impl Provider for Client {
        #[rate_limit(rate = 1)]
        async fn quote(&self) -> Result {
            Ok(1)
        }
    }
    #[async_trait::async_trait]
    impl Provider for Backup {
        #[rate_limit(rate = 1)]
        async fn quote(&self) -> Result {
            Ok(2)
        }
    }
    let _test = Test::begin();
    assert_eq!((Client.quote().await, Backup.quote().await), (Ok(1), Ok(2)));
    let refused = unavailable(Backup.quote().await);
    assert!(refused.name().contains("Backup") && refused.name().ends_with("::quote"), "{refused}");
}

#[tokio::test(start_paused = true)]
async fn functions_of_one_path_in_sibling_blocks_stay_apart() {
    let test = Test::begin();
    let first = {
        #[timeout("1s")]
        async fn twin() -> Result {
            answer(HANG).await
        }
        unavailable(twin().await)
    };
    let second = {
        #[timeout("2s")]
        async fn twin() -> Result {
            answer(HANG).await
        }
        unavailable(twin().await)
    };
    assert!(first.name().ends_with("sibling_blocks_stay_apart::twin"), "{first}");
    assert_eq!((second.name(), test.now()), (&*format!("{}#2", first.name()), 3000));
}

#[tokio::test(start_paused = true)]
async fn all_copies_of_a_generic_function_share_its_instance() {
    #[rate_limit(rate = 1)]
    async fn fetch<T: Default>() -> Result<T> {
        Ok(T::default())
    }
    let _test = Test::begin();
    assert_eq!((fetch::<u8>().await, refusal(fetch::<String>().await)), (Ok(0), RateLimited));
}

#[tokio::test(start_paused = true)]
async fn declarations_with_equal_values_agree_however_they_are_spelt() {
    const MINUTE: std::time::Duration = ms(60 * SECOND);
    #[timeout("60s", name = "names.minute")]
    async fn in_seconds() -> Result {
        answer(HANG).await
    }
    #[timeout(name = "names.minute", after = "1m")]
    async fn in_minutes() -> Result {
        answer(HANG).await
    }
    #[timeout(name = "names.minute", after = MINUTE)]
    async fn by_constant() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    let results = tokio::join!(in_seconds(), in_minutes(), by_constant());
    assert_eq!((<[_; 3]>::from(results).map(refusal), test.now()), ([TimedOut; 3], 60_000));
}

#[tokio::test(start_paused = true)]
async fn functions_that_share_a_retry_share_its_budget() {
    #[retry(name = "names.budget", attempts = 1000, delay = "0s", budget = 20)]
    async fn greedy(reply: Reply) -> Result {
        answer(reply).await
    }
    #[retry(name = "names.budget")]
    async fn other(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    play("F", greedy).await;
    play("F", other).await;
    assert_eq!(test.bodies(), 101 + 1);
}
