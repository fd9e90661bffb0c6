//! A call made inside another under the same `impl` block.

use resilience_core::UnavailableKind::{BulkheadFull, TimedOut};
use resilience_core::{
    Config, bulkhead, circuit_breaker, context, fallback, hedge, rate_limit, registry, retry,
    timeout, unguarded,
};

use crate::support::*;

struct Api;

#[retry(attempts = 3, when = |_| true)]
#[circuit_breaker(name = "riding")]
#[rate_limit(name = "riding", rate = 3)]
#[bulkhead(name = "riding", max = 1)]
#[timeout("10s")]
impl Api {
    async fn inner(&self, reply: Reply) -> Result {
        answer(reply).await
    }

    async fn outer(&self, reply: Reply) -> Result {
        self.inner(reply).await
    }

    async fn through_another_block(&self) -> Result {
        Relay.pass_on().await
    }

    async fn spawning(&self) -> Result<Result> {
        Ok(tokio::spawn(Api.inner(OK)).await.unwrap())
    }

    async fn carrying(&self) -> Result<Result> {
        Ok(context::carry(self.inner(OK)).await)
    }

    #[retry(attempts = 2, idempotent)]
    async fn with_its_own_retry(&self, depth: u8) -> Result {
        if depth == 0 {
            answer(DOWN).await
        } else {
            Box::pin(self.with_its_own_retry(depth - 1)).await
        }
    }

    #[timeout("1s")]
    #[fallback(value = 7)]
    async fn impatient(&self) -> Result {
        answer(HANG).await
    }

    async fn around_impatient(&self) -> Result {
        self.impatient().await
    }

    #[timeout("1h")]
    async fn patient(&self) -> Result {
        self.inner(HANG).await
    }

    #[bulkhead(max = 5)]
    async fn in_another_pool(&self) -> Result<Result> {
        Ok(self.inner(OK).await)
    }

    #[unguarded]
    async fn twice(&self) -> Result {
        Ok(self.inner(OK).await? + self.inner(OK).await?)
    }
}

struct Relay;

#[bulkhead(max = 1)]
impl Relay {
    async fn pass_on(&self) -> Result {
        Api.outer(OK).await
    }
}

#[tokio::test(start_paused = true)]
async fn nesting_costs_no_second_permit_or_token_and_gives_one_outcome() {
    let _test = Test::begin();
    for _ in 0..3 {
        assert_eq!(Api.outer(OK.after(10)).await, Ok(1));
    }
    assert_eq!(breaker("riding").snapshot().successes, 3);
    assert_eq!(pool("riding").snapshot().in_flight, 0);
}

#[tokio::test(start_paused = true)]
async fn the_blocks_retry_repeats_only_the_innermost_call() {
    let test = Test::begin();
    assert_eq!(Api.outer(DOWN).await, Err(Error::Down));
    assert_eq!((test.bodies(), breaker("riding").snapshot().failures), (3, 3));
}

#[tokio::test(start_paused = true)]
async fn a_methods_own_retry_repeats_it_with_its_siblings() {
    let test = Test::begin();
    configure_rate(100);
    assert_eq!(Api.with_its_own_retry(1).await, Err(Error::Down));
    assert_eq!(test.bodies(), 4);
}

fn configure_rate(rate: u32) {
    let file = Config::from_toml(&format!("rate_limit.riding.rate = {rate}")).unwrap();
    registry().configure(file).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_loan_reaches_through_a_call_of_another_block() {
    let _test = Test::begin();
    assert_eq!(Api.through_another_block().await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn calls_beside_it_and_spawned_calls_borrow_nothing() {
    let _test = Test::begin();
    let (first, second) = tokio::join!(Api.outer(OK.after(10)), Api.inner(OK));
    assert_eq!((first, refusal(second)), (Ok(1), BulkheadFull));
    wait(SECOND).await;
    assert_eq!(refusal(Api.spawning().await.unwrap()), BulkheadFull);
    wait(SECOND).await;
    assert_eq!(refusal(Api.carrying().await.unwrap()), BulkheadFull);
}

#[tokio::test(start_paused = true)]
async fn a_call_after_a_panic_does_not_ride_on_the_one_that_panicked() {
    let _test = Test::begin();
    assert_panics(Api.outer(PANIC)).await;
    assert_eq!(Api.twice().await, Ok(2));
    assert_eq!(breaker("riding").snapshot().successes, 2);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_no_caller_holds_still_applies() {
    let test = Test::begin();
    assert_eq!((Api.around_impatient().await, test.now()), (Ok(7), 1000));
    assert_eq!((refusal(Api.patient().await), test.now()), (TimedOut, 11_000));

    let _running = start(Api.inner(OK.after(10))).await;
    assert_eq!(refusal(Api.in_another_pool().await.unwrap()), BulkheadFull);
}

#[tokio::test(start_paused = true)]
async fn each_key_is_an_instance_of_its_own() {
    struct Hosts;

    #[bulkhead(max = 1, key = host)]
    #[circuit_breaker(name = "riding_hosts", key = host)]
    impl Hosts {
        async fn visit(&self, host: &str, next: &[&str], reply: Reply) -> Result {
            let [next, rest @ ..] = next else { return answer(reply).await };
            Box::pin(self.visit(next, rest, reply)).await
        }
    }

    let _test = Test::begin();
    assert_eq!(Hosts.visit("a", &["b", "a", "b"], OK).await, Ok(1));
    assert_eq!(breaker("riding_hosts").snapshot().successes, 2, "the innermost of each key");

    let _running = start(Hosts.visit("b", &[], HANG)).await;
    assert_eq!(refusal(Hosts.visit("a", &["b"], OK).await), BulkheadFull);
}

#[tokio::test(start_paused = true)]
async fn a_critical_call_that_rides_is_neither_repeated_nor_covered_up() {
    struct Bank;

    #[circuit_breaker(critical)]
    impl Bank {
        async fn charge(&self) -> Result {
            answer(DOWN).await
        }

        async fn settle(&self) -> Result {
            helper().await
        }
    }

    #[retry]
    #[fallback(value = 0)]
    async fn helper() -> Result {
        Bank.charge().await
    }

    let test = Test::begin();
    assert_eq!((Bank.settle().await, test.bodies()), (Err(Error::Down), 1));
}

#[tokio::test(start_paused = true)]
async fn a_sibling_pays_only_what_its_caller_has_not() {
    struct Model;

    #[rate_limit(name = "riding_calls", rate = 2)]
    #[rate_limit(name = "riding_tokens", rate = 10, cost = tokens)]
    impl Model {
        async fn complete(&self, tokens: u32) -> Result {
            answer(OK).await
        }

        async fn chat(&self, tokens: u32) -> Result {
            self.complete(tokens).await
        }

        #[rate_limit(name = "riding_calls")]
        async fn relay(&self, tokens: u32) -> Result {
            self.complete(tokens).await
        }

        #[rate_limit(name = "riding_tokens", cost = 10)]
        async fn dear(&self) -> Result {
            answer(OK).await
        }

        async fn around_dear(&self, tokens: u32) -> Result {
            self.dear().await
        }
    }

    let _test = Test::begin();
    assert_eq!((Model.chat(5).await, Model.chat(5).await), (Ok(1), Ok(1)));
    wait(2 * SECOND).await;
    assert_eq!(Model.relay(10).await, Ok(1));
    assert_eq!(unavailable(Model.relay(1).await).name(), "riding_tokens");
    wait(2 * SECOND).await;
    assert_eq!(Model.around_dear(1).await, Ok(1));
    assert_eq!(unavailable(Model.complete(1).await).name(), "riding_tokens");
}

#[tokio::test(start_paused = true)]
async fn each_attempt_of_a_hedge_takes_its_own_permit_and_its_inner_calls_none() {
    struct Replicas;

    #[bulkhead(name = "riding_hedged", max = 2)]
    impl Replicas {
        #[hedge(idempotent, after = "10ms", budget = "off")]
        async fn fastest(&self, script: &Script) -> Result {
            self.ask(script).await
        }

        async fn ask(&self, script: &Script) -> Result {
            script.answer().await
        }
    }

    let test = Test::begin();
    let script = Script::of([HANG, OK.after(10)]);
    let watch = async {
        wait(15).await;
        pool("riding_hedged").snapshot().in_flight
    };
    assert_eq!(tokio::join!(Replicas.fastest(&script), watch), (Ok(1), 2));
    assert_eq!(test.starts(), [0, 10]);
}
