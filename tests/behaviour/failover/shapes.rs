//! The kinds of functions and arguments that a failover works on.

use std::sync::Arc;

use resilience_core::{circuit_breaker, failover, fallback, hedge, rate_limit, retry, unguarded};

use super::{Host, hosts};
use crate::support::*;

struct Client {
    hosts: [Host; 3],
    attempts: u32,
}

fn client() -> Client {
    Client { hosts: hosts([DOWN, OK, OK]), attempts: 0 }
}

#[circuit_breaker]
impl Client {
    #[unguarded]
    #[failover(over = self.hosts.iter().filter(|host| host.id != 1).map(|host| (host.id, host)), as = pair)]
    #[circuit_breaker(key = pair.0)]
    async fn adapted(&self) -> Result {
        pair.1.call().await
    }

    async fn guarded(&self) -> Result {
        self.adapted().await
    }
}

impl Client {
    #[retry]
    #[failover(over = 0..3, as = index)]
    async fn mutable(&mut self) -> Result {
        self.attempts += 1;
        self.hosts[index].call().await.map(|_| self.attempts)
    }

    #[failover(over = &self.hosts, as = host)]
    #[hedge(idempotent)]
    #[fallback(stale = "1m", scope = (), ignore = Error::is_not_found)]
    async fn shared(self: Arc<Self>, text: String) -> Result {
        drop((self, text));
        host.call().await
    }

    #[failover(over = &self.hosts, as = host)]
    #[circuit_breaker(key = host.id)]
    fn returned(&self) -> impl Future<Output = Result> {
        async move { host.call().await }
    }
}

#[async_trait::async_trait]
trait Service {
    async fn serve(&self) -> Result;
}

#[async_trait::async_trait]
impl Service for Client {
    #[failover(over = &self.hosts, as = host)]
    async fn serve(&self) -> Result {
        host.call().await
    }
}

#[tokio::test(start_paused = true)]
async fn methods_of_every_kind_fail_over_in_a_spawned_task() {
    let _test = Test::begin();
    let task = tokio::spawn(async {
        assert_eq!(client().guarded().await, Ok(2));
        assert_eq!(client().mutable().await, Ok(2));
        assert_eq!(Arc::new(client()).shared("text".into()).await, Ok(1));
        assert_eq!(client().returned().await, Ok(1));
        assert_eq!(client().serve().await, Ok(1));
    });
    task.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn owned_arguments_reach_each_key_each_body_and_the_fallback() {
    #[fallback(fn = spare)]
    #[failover(over = &names, as = name)]
    #[rate_limit(key = format!("{name}/{text}"), rate = 10, cost = cost)]
    async fn send(names: Vec<&str>, mut text: String, (cost, _): (u32, u32)) -> Result<String> {
        text.push_str(name);
        if *name == "b" { Ok(text) } else { Err(Error::Down) }
    }
    #[allow(clippy::needless_pass_by_value, clippy::unnecessary_wraps, reason = "as it is called")]
    fn spare(names: Vec<&str>, text: String, _: (u32, u32)) -> Result<String> {
        Ok(format!("{text}{}", names.len()))
    }
    let _test = Test::begin();
    assert_eq!(send(vec!["a", "b"], "to ".into(), (1, 0)).await.unwrap(), "to b");
    assert_eq!(send(vec!["a"], "of ".into(), (1, 0)).await.unwrap(), "of 1");
}

#[tokio::test(start_paused = true)]
async fn over_may_consume_an_argument_that_cannot_be_cloned() {
    #[failover(over = hosts, as = host)]
    async fn call(hosts: impl IntoIterator<Item = Host>) -> Result {
        host.call().await
    }
    let _test = Test::begin();
    assert_eq!(call(hosts([DOWN, OK])).await, Ok(1));
}

#[test]
fn a_blocking_function_fails_over_without_a_runtime() {
    #[failover(over = results.iter_mut().enumerate(), as = target, blocking)]
    #[circuit_breaker(key = target.0)]
    fn call(results: &mut [Result]) -> Result {
        std::mem::replace(target.1, Ok(0))
    }
    let _test = Test::begin();
    assert_eq!(call(&mut [Err(Error::Down), Ok(7), Ok(8)]), Ok(7));
}
