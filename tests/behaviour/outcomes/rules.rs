//! Rules that are written once, and the delay that a server asks for.

use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{Handling, Rules, State, ValueRules, circuit_breaker, fallback, retry};

use crate::support::*;

/// `Busy(0)` is a conflict, and `Busy(1)` is final.
struct Api;

impl Rules<Error> for Api {
    fn ignore(&self, error: &Error) -> bool {
        error.is_not_found()
    }

    fn on_error(&self, error: &Error) -> Handling {
        match *error {
            Error::Busy(0) => Handling::new().not_counted(),
            Error::Busy(1) => Handling::new().not_retried(),
            Error::Busy(millis) => Handling::new().retry_after(ms(millis)),
            _ => Handling::new(),
        }
    }
}

impl ValueRules<u32> for Api {
    fn fail_if(&self, status: &u32) -> bool {
        *status >= 500
    }

    fn on_bad_value(&self, status: &u32) -> Handling {
        Handling::new().retry_after((*status == 503).then_some(ms(700)))
    }
}

fn busy(millis: u64) -> Reply {
    Reply::of(Err(Error::Busy(millis)))
}

#[circuit_breaker(name = "rules.all", rules = Api)]
#[retry(jitter = 0)]
async fn scripted(script: &Script) -> Result {
    script.answer().await
}

#[tokio::test(start_paused = true)]
async fn rules_stand_for_ignore_fail_if_and_retry_after() {
    let test = Test::begin();
    assert_eq!(scripted(&Script::of([NOT_FOUND])).await, Err(Error::NotFound));
    assert_eq!(scripted(&Script::of([Reply::of(Ok(503)), busy(300), OK])).await, Ok(1));
    assert_eq!(test.starts(), [0, 0, 700, 1000]);
    let all = breaker("rules.all").snapshot();
    assert_eq!((all.successes, all.failures, all.ignored), (1, 2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_failure_can_be_retried_and_not_counted_or_the_reverse() {
    let test = Test::begin();
    assert_eq!(scripted(&Script::of([busy(0), OK])).await, Ok(1));
    assert_eq!((test.bodies(), breaker("rules.all").snapshot().failures), (2, 0));
    assert_eq!(scripted(&Script::of([busy(1)])).await, Err(Error::Busy(1)));
    assert_eq!((test.bodies(), breaker("rules.all").snapshot().failures), (3, 1));
}

#[tokio::test(start_paused = true)]
async fn the_same_rules_judge_only_the_errors_beside_another_value() {
    #[fallback(value = "none".into(), rules = Api)]
    async fn text(reply: Reply) -> Result<String> {
        Ok(answer(reply).await?.to_string())
    }
    let _test = Test::begin();
    assert_eq!(text(Reply::of(Ok(503))).await.unwrap(), "503");
    assert_eq!(text(NOT_FOUND).await, Err(Error::NotFound));
    assert_eq!(text(busy(0)).await.unwrap(), "none");
}

#[tokio::test(start_paused = true)]
async fn a_part_written_beside_rules_replaces_that_part_alone() {
    #[retry(rules = Api, jitter = 0, ignore = |error| *error == Error::Down, fail_if = |n| *n > 500)]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    assert_eq!(call(&Script::of([NOT_FOUND, Reply::of(Ok(503)), DOWN])).await, Err(Error::Down));
    assert_eq!(call(&Script::of([Reply::of(Ok(500))])).await, Ok(500));
    assert_eq!(test.starts(), [0, 100, 800, 800]);
}

#[tokio::test(start_paused = true)]
async fn rules_keep_a_stale_value_from_answering_for_a_deleted_record() {
    #[fallback(stale = "1m", scope = (), skip(reply), rules = Api)]
    async fn record(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    assert_eq!((record(OK).await, record(DOWN).await), (Ok(1), Ok(1)));
    assert_eq!(record(NOT_FOUND).await, Err(Error::NotFound));
}

#[circuit_breaker(name = "rules.delay", rules = Api)]
async fn once(reply: Reply) -> Result {
    answer(reply).await
}

/// Opens the breaker with twenty failures, and gives its cooldown in milliseconds.
async fn cooldown_after(reply: impl Fn(u64) -> Reply) -> u128 {
    breaker("rules.delay").reset();
    for index in 0..20 {
        once(reply(index)).await.unwrap_err();
    }
    unavailable(once(OK).await).retry_after().unwrap().as_millis()
}

#[tokio::test(start_paused = true)]
async fn the_cooldown_is_the_shortest_delay_that_most_failures_asked_for() {
    let _test = Test::begin();
    assert_eq!(cooldown_after(|_| busy(20 * SECOND)).await, 20_000);
    assert_eq!(cooldown_after(|n| busy(9000 + n)).await, 9000);
    assert_eq!(cooldown_after(|n| if n < 11 { busy(5000) } else { DOWN }).await, 5000);
    assert_eq!(cooldown_after(|n| if n < 10 { busy(5000) } else { DOWN }).await, 500);
    assert_eq!(cooldown_after(|_| busy(2)).await, 500);
    assert_eq!(cooldown_after(|_| busy(HOUR)).await, 30_000);
}

#[tokio::test(start_paused = true)]
async fn a_failed_trial_goes_by_what_its_probes_asked_for() {
    let _test = Test::begin();
    wait(cooldown_after(|_| busy(2000)).await.try_into().unwrap()).await;
    while once(busy(7000)).await == Err(Error::Busy(7000)) {}
    assert_eq!(unavailable(once(OK).await).retry_after(), Some(ms(7000)));
}

#[tokio::test(start_paused = true)]
async fn a_written_cooldown_outranks_the_servers_delay() {
    #[circuit_breaker(window = 1, cooldown = "3s", retry_after = |_| Some(ms(9000)))]
    async fn call() -> Result {
        answer(DOWN).await
    }
    let _test = Test::begin();
    call().await.unwrap_err();
    assert_eq!(unavailable(call().await).retry_after(), Some(ms(3000)));
}

#[tokio::test(start_paused = true)]
async fn a_retry_whose_delay_outlasts_the_cooldown_still_happens() {
    #[circuit_breaker(name = "rules.outlast", window = 1, rules = Api)]
    #[retry(jitter = 0)]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    assert_eq!(call(&Script::of([busy(2000), OK])).await, Ok(1));
    assert_eq!(test.starts(), [0, 2000]);

    breaker("rules.outlast").reset();
    assert_eq!(call(&Script::of([DOWN])).await, Err(Error::Down));
    assert_eq!(breaker("rules.outlast").state(), State::Open);
    assert_eq!(refusal(call(&Script::of([])).await), CircuitOpen);
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_doubt_is_repeated_only_by_an_idempotent_retry() {
    struct Doubtful;

    impl Rules<Error> for Doubtful {
        fn on_error(&self, _: &Error) -> Handling {
            Handling::new().in_doubt()
        }
    }

    #[retry(rules = Doubtful, when = |_| true)]
    async fn write(script: &Script) -> Result {
        script.answer().await
    }

    #[retry]
    async fn caller(script: &Script) -> Result {
        write(script).await
    }

    #[retry(rules = Doubtful, idempotent)]
    async fn read(script: &Script) -> Result {
        script.answer().await
    }

    let test = Test::begin();
    assert_eq!(caller(&Script::of([busy(2), OK])).await, Err(Error::Busy(2)));
    assert_eq!(test.bodies(), 1);
    assert_eq!(read(&Script::of([busy(2), OK])).await, Ok(1));
}
