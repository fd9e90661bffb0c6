//! The first keys of a name, with counters of their own.

use resilience_core::{InstanceSnapshot, Policy, bulkhead, circuit_breaker, rate_limit, registry};

use crate::support::*;

#[circuit_breaker(name = "labels", key = host, key_labels = 2, max_keys = 4)]
#[bulkhead(name = "labels", max = 1, key = host, key_labels = 1)]
#[rate_limit(name = "labels", rate = 300, per = "1h", key = host, key_labels = 1)]
async fn call(host: &str, reply: Reply) -> Result {
    answer(reply).await
}

fn by_key<P: Policy, T>(of: &InstanceSnapshot<P>, read: fn(&P::Stats) -> T) -> Vec<(&str, T)> {
    of.labelled_keys.iter().map(|(key, stats)| (key.as_str(), read(stats))).collect()
}

#[tokio::test(start_paused = true)]
async fn the_first_keys_are_counted_alone_and_for_the_name_however_many_follow() {
    let _test = Test::begin();
    call("b", DOWN).await.unwrap_err();
    for _ in 0..301 {
        let _ = call("a", OK).await;
    }
    for host in 0..50 {
        call(&host.to_string(), OK).await.unwrap();
    }
    call("b", OK).await.unwrap();

    let breaker = breaker("labels").snapshot();
    let calls = by_key(&breaker, |stats| (stats.successes, stats.failures));
    assert_eq!(calls, [("b", (1, 1)), ("a", (300, 0))]);
    assert_eq!((breaker.successes, breaker.failures), (351, 1));
    assert_eq!(breaker.keys.unwrap().tracked, 4);

    let bulkhead = registry().bulkhead("labels").unwrap().snapshot();
    assert_eq!(by_key(&bulkhead, |stats| stats.admitted), [("b", 2)]);
    let limit = registry().rate_limit("labels").unwrap().snapshot();
    assert_eq!(by_key(&limit, |stats| (stats.admitted, stats.rejected)), [("b", (2, 0))]);
    assert_eq!((limit.admitted, limit.rejected), (352, 1));
}
