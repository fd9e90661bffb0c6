//! Plain functions that end in an `async` block.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use resilience_core::testing::isolate;
use resilience_core::{circuit_breaker, fallback, hedge, rate_limit, registry, retry};
use tower::{Service, ServiceExt};

use crate::{Error, Result};

fn assert_static<F: Future + Send + 'static>(future: F) -> F {
    future
}

/// Fails each first attempt.
#[derive(Clone, Default)]
struct Flaky(Arc<AtomicU32>);

impl Flaky {
    fn answer(&self, value: usize) -> Result<usize> {
        if self.0.fetch_add(1, Relaxed) % 2 == 1 { Ok(value) } else { Err(Error::Down) }
    }
}

struct Client {
    host: String,
    flaky: Flaky,
}

fn client() -> Client {
    Client { host: "a".into(), flaky: Flaky::default() }
}

impl Service<String> for Client {
    type Response = usize;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<usize>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    #[retry(ignore = |error| error.is_forbidden())]
    #[circuit_breaker(name = "futures_service", key = self.host)]
    fn call(&mut self, request: String) -> Self::Future {
        let flaky = self.flaky.clone();
        Box::pin(async move { flaky.answer(request.into_bytes().len()) })
    }
}

#[tokio::test(start_paused = true)]
async fn a_tower_service_is_guarded_and_its_future_stays_static() {
    let _isolation = isolate();
    assert_eq!(assert_static(client().call("four".into())).await, Ok(4));
    let breaker = registry().circuit_breaker("futures_service").unwrap();
    breaker.for_key("a").force_open();
    assert!(matches!(client().oneshot(String::new()).await, Err(Error::Unavailable(_))));
}

type Aliased<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

impl Client {
    #[retry]
    fn opaque(&self, text: &str) -> impl Future<Output = Result<usize>> + use<> {
        const EXTRA: usize = 1;
        let (flaky, mut length) = (self.flaky.clone(), text.len());
        length += EXTRA;
        async move { flaky.answer(length) }
    }

    #[retry]
    fn borrowing(&self) -> impl Future<Output = Result<usize>> {
        async { self.flaky.answer(self.host.len()) }
    }

    #[retry]
    fn in_a_box<'a>(&'a mut self, text: &'a str) -> BoxFuture<'a, Result<usize>> {
        self.host.clear();
        async move {
            self.host.push_str(text);
            self.flaky.answer(self.host.len())
        }
        .boxed()
    }

    #[retry]
    fn lent(&mut self) -> impl Future<Output = Result<usize>> {
        let flaky = &self.flaky;
        let host = &mut self.host;
        async move {
            host.push('!');
            flaky.answer(host.len())
        }
    }

    #[retry]
    fn aliased(&self, (mut items, _unused): (Vec<u8>, &str)) -> Aliased<usize> {
        if items.is_empty() {
            return Box::pin(std::future::ready(Ok(0)));
        }
        let flaky = self.flaky.clone();
        Box::pin(async move {
            items.push(0);
            flaky.answer(items.len())
        })
    }

    /// The block's own `text` is not the argument, which is gone by then.
    #[retry]
    fn reusing_a_name(&self, text: String) -> impl Future<Output = Result<usize>> + use<> {
        let (flaky, bytes) = (self.flaky.clone(), text.into_bytes());
        async move {
            let text = String::from_utf8(bytes);
            flaky.answer(text.map_or(0, |text| text.len()))
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_attempt_gets_the_captured_variables_anew() {
    let _isolation = isolate();
    assert_eq!(assert_static(client().opaque(&String::from("ab"))).await, Ok(3));
    assert_eq!(client().borrowing().await, Ok(1));
    assert_eq!(client().in_a_box("ab").await, Ok(4));
    assert_eq!(client().lent().await, Ok(3));
    assert_eq!(client().aliased((vec![1], "")).await, Ok(2));
    assert_eq!(client().aliased((vec![], "")).await, Ok(0));
    assert_eq!(assert_static(client().reusing_a_name("abc".into())).await, Ok(3));
}

#[tokio::test]
async fn a_key_sees_the_argument_that_a_statement_shadows_or_changes() {
    #[circuit_breaker(name = "futures_keys", key = host)]
    fn shadowed(host: &str) -> impl Future<Output = Result<String>> + use<> {
        let host = format!("https://{host}");
        async move { Ok(host) }
    }

    #[circuit_breaker(name = "futures_keys", key = host)]
    fn changed(mut host: String) -> impl Future<Output = Result<String>> {
        host.push('/');
        async move { Ok(host) }
    }

    let _isolation = isolate();
    assert_eq!(shadowed("a").await.unwrap(), "https://a");
    assert_eq!(changed("b".into()).await.unwrap(), "b/");
    let keys = registry().circuit_breaker("futures_keys").unwrap().keys();
    let mut keys: Vec<_> = keys.into_iter().map(|(key, _)| key).collect();
    keys.sort();
    assert_eq!(keys, ["a", "b"]);
}

#[tokio::test]
async fn a_stale_value_belongs_to_the_arguments_and_to_whoever_polls() {
    tokio::task_local!(static USER: u8);

    #[fallback(stale = "1m", scope = (tenant, USER.get()), skip(tenant, is_up), ignore = Error::is_forbidden)]
    fn load(tenant: &str, id: &str, is_up: bool) -> impl Future<Output = Result<usize>> + use<> {
        let (tenant, id) = (tenant.len(), id.len());
        async move { if is_up { Ok(tenant + id) } else { Err(Error::Down) } }
    }

    let _isolation = isolate();
    assert_eq!(USER.scope(1, assert_static(load("a", "x", true))).await, Ok(2));
    assert_eq!(USER.scope(1, load("a", "x", false)).await, Ok(2));
    for (user, tenant, id) in [(2, "a", "x"), (1, "b", "x"), (1, "a", "y")] {
        assert_eq!(USER.scope(user, load(tenant, id, false)).await, Err(Error::Down));
    }
}

#[tokio::test]
async fn a_fallback_gets_the_arguments_and_the_future_borrows_only_those_that_it_takes() {
    struct Upload;

    #[fallback(fn = nothing)]
    fn takes_none(
        _text: &str,
        _upload: Upload,
        out: &mut u8,
    ) -> impl Future<Output = Result<usize>> + use<> {
        *out = 1;
        async { Err(Error::Down) }
    }

    fn nothing() -> usize {
        1
    }

    #[fallback(fn = both)]
    fn takes_all(moved: String, kept: String) -> impl Future<Output = Result<usize>> {
        let moved = moved.into_bytes();
        async move {
            drop((moved, kept));
            Err(Error::Down)
        }
    }

    fn both(moved: String, kept: String) -> usize {
        [moved, kept].concat().len()
    }

    #[fallback(value = count + spare)]
    fn inline(count: usize, spare: usize) -> impl Future<Output = Result<usize>> {
        let count = count * 100;
        async move { if count > 0 { Err(Error::Down) } else { Ok(0) } }
    }

    let _isolation = isolate();
    assert_eq!(assert_static(takes_none(&String::from("a"), Upload, &mut 0)).await, Ok(1));
    assert_eq!(takes_all("a".into(), "bc".into()).await, Ok(3));
    assert_eq!(inline(1, 2).await, Ok(3));
}

impl Client {
    #[hedge(idempotent)]
    #[rate_limit(rate = 5, cost = text.len())]
    fn hedged(&mut self, text: &str) -> impl Future<Output = Result<String>> + use<> {
        self.host.clear();
        let text = text.repeat(10);
        async move { Ok(text) }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hedge_and_a_cost_need_no_more_than_the_future_has() {
    let _isolation = isolate();
    assert_eq!(assert_static(client().hedged("abc")).await.unwrap().len(), 30);
    assert!(client().hedged("abc").await.is_err());
}
