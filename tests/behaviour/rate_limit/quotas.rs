//! Costs, and several rate limits on one function.

use resilience_core::UnavailableKind::{BulkheadFull, InvalidCost, RateLimited};
use resilience_core::{Config, bulkhead, rate_limit, registry, retry};

use crate::support::*;

#[rate_limit(name = "quota_tokens", rate = 10, wait = "1m", cost = tokens)]
async fn complete(tokens: i64) -> Result {
    answer(OK).await
}

#[tokio::test(start_paused = true)]
async fn a_call_spends_its_cost_and_at_least_one() {
    let test = Test::begin();
    for tokens in [6, 0, 3, 4, 10] {
        complete(tokens).await.unwrap();
    }
    assert_eq!(test.starts(), [0, 0, 0, 1000, 2000]);
    assert_eq!(limit("quota_tokens").snapshot().admitted, 5);
}

#[tokio::test(start_paused = true)]
async fn a_cost_that_is_negative_or_above_the_rate_is_refused_at_once() {
    let test = Test::begin();
    for tokens in [-1, i64::MIN, 11, i64::MAX] {
        let refused = unavailable(complete(tokens).await);
        assert_eq!((refused.kind(), refused.retry_after()), (InvalidCost, None));
        assert!(refused.to_string().contains("cost is negative, or above the rate"));
    }
    let refused = limit("quota_tokens").cost(u128::MAX).try_acquire().unwrap_err();
    assert_eq!(std::io::Error::from(refused).kind(), std::io::ErrorKind::InvalidInput);
    assert_eq!((test.now(), limit("quota_tokens").snapshot().available), (0, 10));
}

#[tokio::test(start_paused = true)]
async fn cheap_calls_do_not_starve_a_dear_one() {
    let test = Test::begin();
    complete(1).await.unwrap();
    let dear = start(complete(10)).await;
    let cheap = start(complete(1)).await;
    assert!(limit("quota_tokens").try_acquire().is_err());
    assert_eq!((dear.await.unwrap(), test.now()), (Ok(1), 1000));
    assert_eq!((cheap.await.unwrap(), test.now()), (Ok(1), 2000));
}

#[tokio::test(start_paused = true)]
async fn a_dear_waiter_that_leaves_or_no_longer_fits_lets_the_others_go() {
    let test = Test::begin();
    complete(1).await.unwrap();
    let (dear, cheap) = (start(complete(10)).await, start(complete(1)).await);
    cancel(dear).await;
    assert_eq!((cheap.await.unwrap(), test.now()), (Ok(1), 0));

    let (dear, cheap) = (start(complete(10)).await, start(complete(1)).await);
    registry().configure(Config::from_toml("rate_limit.quota_tokens.rate = 5").unwrap()).unwrap();
    assert_eq!(refusal(dear.await.unwrap()), InvalidCost);
    assert_eq!((cheap.await.unwrap(), test.now()), (Ok(1), 0));
}

#[tokio::test(start_paused = true)]
async fn a_billion_turns_take_no_longer_than_one_and_each_attempt_pays() {
    #[retry(attempts = 3, delay = "0s")]
    #[rate_limit(name = "quota.bytes", rate = 1_000_000_000, cost = body.len() * 100_000_000)]
    async fn upload(body: String) -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    assert_eq!((refusal(upload("abcd".into()).await), test.bodies()), (RateLimited, 2));
    assert_eq!(limit("quota.bytes").snapshot().available, 200_000_000);
}

#[rate_limit(name = "quota.second", rate = 2, wait = "1s")]
#[rate_limit(name = "quota.day", rate = 30, per = "24h", key = user, cost = parts)]
#[bulkhead(name = "quota.sms", max = 1)]
async fn sms(user: u32, parts: u32) -> Result {
    answer(OK).await
}

fn left() -> (u64, Option<u64>) {
    (limit("quota.second").snapshot().available, limit("quota.day").key_state(1))
}

#[tokio::test(start_paused = true)]
async fn several_limits_all_hold() {
    let test = Test::begin();
    for _ in 0..3 {
        sms(1, 10).await.unwrap();
    }
    let refused = unavailable(sms(1, 1).await);
    assert_eq!((refused.name(), refused.retry_after()), ("quota.day", Some(ms(24 * HOUR - 1000))));
    assert_eq!((sms(2, 30).await, test.starts()), (Ok(1), vec![0, 0, 1000, 1000]));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_refused_or_gives_up_spends_nothing() {
    let _test = Test::begin();
    sms(1, 5).await.unwrap();
    assert_eq!((refusal(sms(1, 26).await), left()), (RateLimited, (1, Some(25))));

    let permit = pool("quota.sms").try_acquire().unwrap();
    assert_eq!((refusal(sms(1, 5).await), left()), (BulkheadFull, (1, Some(25))));
    drop(permit);

    sms(1, 5).await.unwrap();
    give_up_after(10, sms(1, 5)).await;
    assert_eq!(left(), (0, Some(20)));
    assert_eq!(limit("quota.day").snapshot().admitted, 2);
}

#[tokio::test(start_paused = true)]
async fn a_hopeless_cost_is_refused_before_any_wait() {
    #[rate_limit(name = "quota.calls", rate = 1, per = "1m", wait = "1m")]
    #[rate_limit(name = "quota.size", rate = 5, cost = size)]
    async fn call(size: u8) -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    call(1).await.unwrap();
    assert_eq!((unavailable(call(6).await).name(), test.now()), ("quota.size", 0));
}

#[tokio::test(start_paused = true)]
async fn a_waiter_sleeps_behind_a_dear_one_that_was_passed_over_and_came_back() {
    let test = Test::begin();
    complete(1).await.unwrap();
    let mut dear = std::pin::pin!(complete(10));
    assert!(futures_util::poll!(&mut dear).is_pending());
    wait(1000).await;
    complete(5).await.unwrap();
    wait(500).await;
    complete(5).await.unwrap();
    let cheap = start(complete(1)).await;
    assert_eq!((dear.await, cheap.await.unwrap()), (Ok(1), Ok(1)));
    assert!(test.now() < 5000);
}
