//! Retries stay a share of recent calls.

use futures_util::future::join_all;
use resilience_core::{registry, retry};

use crate::support::*;

#[retry(name = "budget", delay = "0s")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[retry(name = "budget")]
async fn scripted(script: &Script) -> Result {
    script.answer().await
}

fn left() -> u32 {
    registry().retry("budget").unwrap().snapshot().budget_left.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_thousand_failing_calls_are_held_to_1300_bodies() {
    let test = Test::begin();
    play(&"F".repeat(1000), call).await;
    assert!((1290..=1300).contains(&test.bodies()), "{}", test.bodies());
}

#[tokio::test(start_paused = true)]
async fn each_call_earns_its_share_of_a_retry() {
    let _test = Test::begin();
    assert_eq!(left(), 100);
    play(&"F".repeat(100), call).await;
    assert_eq!(left(), 0);
    play(&"S".repeat(50), call).await;
    assert_eq!(left(), 10);
}

#[tokio::test(start_paused = true)]
async fn with_more_than_ten_attempts_there_is_no_budget_unless_one_is_written() {
    #[retry(attempts = 300)]
    async fn patient(reply: Reply) -> Result {
        answer(reply).await
    }
    #[retry(attempts = 300, delay = "0s", budget = 20)]
    async fn limited(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    play("F", patient).await;
    assert_eq!(test.bodies(), 300);
    play("F", limited).await;
    assert_eq!(test.bodies(), 300 + 101);

    let budget = |attempts: u32| {
        let retry = resilience_core::Retry::builder(attempts.to_string()).attempts(attempts);
        retry.register().unwrap().snapshot().settings.budget
    };
    assert_eq!([10, 11].map(budget), [Some(20), None]);
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_refills_by_one_retry_a_second_up_to_a_hundred() {
    let _test = Test::begin();
    play(&"F".repeat(100), call).await;
    wait(30 * SECOND).await;
    assert_eq!(left(), 30);
    wait(3 * HOUR).await;
    assert_eq!(left(), 100);
    assert_eq!(scripted(&Script::of([DOWN, DOWN, OK])).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_burst_in_which_a_twentieth_fails_once_is_retried_in_full() {
    // The failures come before the successes, with them, or after them.
    for (fails_after, succeeds_after) in [(1, 500), (0, 0), (500, 1)] {
        let _test = Test::begin();
        left();
        wait(HOUR).await;
        let script = |number| match number % 20 {
            0 => Script::of([DOWN.after(fails_after), OK]),
            _ => Script::of([OK.after(succeeds_after)]),
        };
        let scripts: Vec<_> = (0..10_000).map(script).collect();
        let results = join_all(scripts.iter().map(scripted)).await;
        assert_eq!(results.iter().filter(|result| result.is_err()).count(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_healthy_past_does_not_pay_for_a_long_storm() {
    let test = Test::begin();
    for _ in 0..1000 {
        play(&"S".repeat(50), call).await;
        wait(5 * SECOND).await;
    }
    // Ten calls a second, as before, and all fail.
    let mut bodies_in_minute = Vec::new();
    for _ in 0..2 {
        let before = test.bodies();
        for _ in 0..60 {
            play(&"F".repeat(10), call).await;
            wait(SECOND).await;
        }
        bodies_in_minute.push(test.bodies() - before);
    }
    // A fifth of the calls, and one a second.
    assert!(bodies_in_minute[1] <= 600 + 120 + 60, "{bodies_in_minute:?}");
}
