//! Handles and the layer are callers, and have callers, as attributes do.

use resilience_core::UnavailableKind::TimedOut;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Bulkhead, CircuitBreaker, RateLimit, Retry, Timeout, fallback};
use tower::{Layer, ServiceExt, service_fn};

use crate::support::*;

#[fallback(value = 99)]
async fn covered(body: impl Future<Output = Result>) -> Result {
    body.await
}

fn payment() -> CircuitBreaker {
    CircuitBreaker::builder("handled payment").critical().register().unwrap()
}

fn retry() -> Retry {
    Retry::builder("handled").delay(ms(0)).register().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_retry_handle_repeats_a_critical_call_or_a_timeout_only_if_idempotent() {
    let test = Test::begin();
    let (payment, timeout) =
        (payment(), Timeout::builder("handled").after(ms(5)).register().unwrap());

    for (retry, attempts) in [(retry(), 1), (retry().idempotent(), 3)] {
        let before = test.bodies();
        assert_eq!(retry.call(|| payment.call(answer(DOWN))).await, Err(Error::Down));
        assert_eq!(refusal(retry.call(|| timeout.call(answer(HANG))).await), TimedOut);
        assert_eq!(test.bodies() - before, 2 * attempts);
    }
}

#[test]
fn synchronous_calls_follow_the_same_rules() {
    let _test = Test::begin();
    let (payment, mut charges) = (payment(), 0);

    let charge = || {
        payment.call_sync(|| -> Result {
            charges += 1;
            Err(Error::Down)
        })
    };
    assert_eq!((retry().call_sync(charge, |_| true), charges), (Err(Error::Down), 1));
}

#[tokio::test(start_paused = true)]
async fn a_critical_permit_lets_a_fallback_answer_only_after_its_success() {
    let _test = Test::begin();
    let ends: [(fn(_), _); 4] = [
        (resilience_core::CircuitBreakerPermit::success, Ok(99)),
        (resilience_core::CircuitBreakerPermit::failure, Err(Error::Down)),
        (resilience_core::CircuitBreakerPermit::ignore, Err(Error::Down)),
        (drop, Err(Error::Down)),
    ];
    for (end, expected) in ends {
        let body = async {
            end(payment().try_acquire()?);
            Err(Error::Down)
        };
        assert_eq!(covered(body).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_marked_critical_later_is_so_from_then_on() {
    let _test = Test::begin();
    let early = CircuitBreaker::builder("handled payment").register().unwrap();

    assert_eq!(covered(early.call(answer(DOWN))).await, Ok(99));
    payment();
    assert_eq!(covered(early.call(answer(DOWN))).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_permit_that_is_refused_in_a_later_attempt_may_have_run() {
    let _test = Test::begin();
    let pool = Bulkhead::builder("handled").max(1).register().unwrap();
    let limit = RateLimit::builder("handled").rate(1).register().unwrap();
    let (_permit, ()) = (pool.try_acquire().unwrap(), limit.try_acquire().unwrap());

    let mut answers = Vec::new();
    let attempt = || {
        let refusals = [pool.try_acquire().map(drop), limit.try_acquire()];
        answers.push(refusals.map(|refusal| refusal.unwrap_err().may_have_run()));
        Err::<(), ()>(())
    };
    retry().call_sync(attempt, |()| true).unwrap_err();
    assert_eq!(answers, [[false; 2], [true; 2], [true; 2]]);
}

#[tokio::test(start_paused = true)]
async fn a_layer_tells_its_callers_of_its_critical_breaker_and_its_timeout() {
    let test = Test::begin();
    payment();
    Timeout::builder("handled").after(ms(5)).register().unwrap();
    let service = |builder: resilience_core::tower::LayerBuilder| {
        let layer = builder.refuse_with(|refusal| Result::<u32>::Err(refusal.into())).build();
        layer.unwrap().layer(service_fn(answer))
    };

    let charge = service(ResilienceLayer::builder().circuit_breaker("handled payment"));
    assert_eq!(covered(retry().call(|| charge.clone().oneshot(DOWN))).await, Err(Error::Down));
    let write = service(ResilienceLayer::builder().timeout("handled"));
    assert_eq!(refusal(retry().call(|| write.clone().oneshot(HANG)).await), TimedOut);
    assert_eq!(test.bodies(), 2);
}
