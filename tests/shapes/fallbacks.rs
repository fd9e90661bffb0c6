//! Everything that a fallback may take and return.
#![allow(
    clippy::needless_pass_by_value,
    clippy::option_option,
    clippy::unnecessary_wraps,
    reason = "the shapes are the point"
)]

use std::rc::Rc;
use std::sync::Arc;

use resilience_core::{Cause, circuit_breaker, fallback, retry, testing::isolate, timeout};

use crate::{Error, Result, assert_send};

/// Defines a failing function with this fallback, and calls it.
macro_rules! answer_of {
    ($($fallback:tt)*) => {{
        #[circuit_breaker]
        #[fallback($($fallback)*)]
        async fn failing(_name: &str, _tags: Vec<u8>) -> Result<String> {
            Err(Error::Down)
        }
        tokio::spawn(failing("a", vec![1])).await.unwrap()
    }};
}

#[tokio::test]
async fn a_function_takes_nothing_the_arguments_or_those_and_the_cause() {
    fn arguments(name: &str, tags: Vec<u8>) -> String {
        format!("{name}{tags:?}")
    }
    async fn cause(name: &str, _: Vec<u8>, cause: Cause<String, Error>) -> String {
        format!("{name} {cause:?}")
    }
    fn generic<A: std::fmt::Debug, B>(name: A, _: B) -> String {
        format!("{name:?}")
    }

    let _isolation = isolate();
    assert_eq!(answer_of!(fn = String::new), Ok(String::new()));
    assert_eq!(answer_of!(fn = arguments), Ok("a[1]".into()));
    assert_eq!(answer_of!(fn = cause), Ok("a Error(Down)".into()));
    assert_eq!(answer_of!(fn = generic), Ok("\"a\"".into()));
}

#[tokio::test]
async fn a_function_returns_a_value_a_result_or_an_option_now_or_later() {
    fn result() -> Result<String> {
        Err(Error::Forbidden)
    }
    async fn later_result(name: &str, _: Vec<u8>) -> Result<String> {
        Ok(name.into())
    }
    fn some() -> Option<String> {
        Some("some".into())
    }
    async fn later_none() -> Option<String> {
        None
    }

    let _isolation = isolate();
    assert_eq!(answer_of!(fn = result), Err(Error::Forbidden));
    assert_eq!(answer_of!(fn = later_result), Ok("a".into()));
    assert_eq!(answer_of!(fn = some), Ok("some".into()));
    assert_eq!(answer_of!(fn = later_none), Err(Error::Down));
}

#[tokio::test]
async fn where_the_value_is_an_option_the_fallbacks_type_says_what_none_means() {
    #[fallback(fn = nobody)]
    async fn answered() -> Result<Option<u32>> {
        Err(Error::Down)
    }
    fn nobody() -> Result<Option<u32>> {
        Ok(None)
    }
    #[fallback(fn = cached)]
    async fn find(_id: u32) -> Result<Option<u32>> {
        Err(Error::Down)
    }
    async fn cached(id: u32) -> Option<Option<u32>> {
        (id == 1).then_some(7).map(Some)
    }
    #[fallback(fn = T::default)]
    async fn generic<T: Default>() -> Result<T> {
        Err(Error::Down)
    }

    let _isolation = isolate();
    assert_eq!([answered().await, generic().await], [Ok(None), Ok(None)]);
    assert_eq!([find(1).await, find(2).await], [Ok(Some(7)), Err(Error::Down)]);
}

#[derive(Clone)]
struct Client {
    cached: String,
}

impl Client {
    #[fallback(fn = Self::cached)]
    async fn borrowed(&self, _id: u32) -> Result<&str> {
        Err(Error::Down)
    }

    #[retry(attempts = 2)]
    #[fallback(fn = Self::describe)]
    async fn mutable(&mut self, id: u32) -> Result<String> {
        self.cached += &id.to_string();
        Err(Error::Down)
    }

    #[fallback(fn = Self::into_cached)]
    async fn owned(self) -> Result<String> {
        drop(self);
        Err(Error::Down)
    }

    #[fallback(fn = free)]
    async fn shared(self: Arc<Self>, _id: u32) -> Result<String> {
        Err(Error::Down)
    }

    #[fallback(value = format!("{}{label}{id}", self.cached))]
    async fn value(&mut self, label: String, (id, _): (u32, u32)) -> Result<String> {
        drop(label);
        Err(Error::Down)
    }

    fn cached(&self) -> &str {
        &self.cached
    }

    async fn describe(&self, id: u32) -> String {
        format!("{} {id}", self.cached)
    }

    fn into_cached(self, _: Cause<String, Error>) -> String {
        self.cached
    }
}

fn free(id: u32) -> String {
    id.to_string()
}

#[tokio::test(start_paused = true)]
async fn a_fallback_of_a_method_can_use_self() {
    let _isolation = isolate();
    let mut client = Client { cached: "c".into() };
    assert_eq!(assert_send(client.borrowed(1)).await, Ok("c"));
    assert_eq!(assert_send(client.mutable(7)).await, Ok("c77 7".into()));
    assert_eq!(assert_send(client.value("-".into(), (1, 2))).await, Ok("c77-1".into()));
    assert_eq!(assert_send(client.clone().owned()).await, Ok("c77".into()));
    assert_eq!(assert_send(Arc::new(client).shared(3)).await, Ok("3".into()));
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_not_send_leaves_the_future_send() {
    type Local = std::result::Result<Rc<u32>, Box<dyn std::error::Error>>;

    #[retry(idempotent)]
    #[timeout("1s")]
    #[fallback(fn = later)]
    async fn with_async_fallback() -> Local {
        Err("down".into())
    }

    #[circuit_breaker]
    #[fallback(fn = maybe)]
    async fn with_sync_option() -> Local {
        Err("down".into())
    }

    #[fallback(value = later().await)]
    async fn with_awaited_value() -> Local {
        Err("down".into())
    }

    #[timeout("1s")]
    #[fallback(fn = named, error = |_| Box::from(id))]
    async fn with_a_conversion(id: String) -> Local {
        Err(id.into())
    }

    async fn named(_id: String) -> Rc<u32> {
        later().await
    }
    async fn later() -> Rc<u32> {
        Rc::new(1)
    }
    fn maybe() -> Option<Rc<u32>> {
        Some(Rc::new(2))
    }

    let _isolation = isolate();
    assert_eq!(*assert_send(with_async_fallback()).await.unwrap(), 1);
    assert_eq!(*assert_send(with_sync_option()).await.unwrap(), 2);
    assert_eq!(*assert_send(with_awaited_value()).await.unwrap(), 1);
    assert_eq!(*assert_send(with_a_conversion(String::new())).await.unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_optional_fallback_serves_the_type_behind_an_impl() {
    #[fallback(fn = cached)]
    async fn price() -> std::io::Result<impl std::fmt::Display> {
        Err::<u8, _>(std::io::Error::other("down"))
    }
    fn cached() -> Option<u8> {
        Some(7)
    }

    let _isolation = isolate();
    assert_eq!(price().await.unwrap().to_string(), "7");
}

#[tokio::test(start_paused = true)]
async fn from_unavailable_is_asked_for_only_where_one_can_reach_the_caller() {
    type Foreign = std::result::Result<u32, &'static str>;

    #[retry]
    #[fallback(fn = nothing)]
    async fn never_refused() -> Foreign {
        Err("down")
    }

    #[circuit_breaker(window = 1)]
    #[fallback(fn = u32::max_value, only_unavailable)]
    async fn always_answered() -> Foreign {
        Err("down")
    }

    #[circuit_breaker(window = 1, critical)]
    #[fallback(error = |refusal| if refusal.may_have_run() { "unknown" } else { reason })]
    async fn converted(reason: &'static str) -> Foreign {
        Err("down")
    }

    fn nothing() -> Option<u32> {
        None
    }

    let _isolation = isolate();
    assert_eq!(never_refused().await, Err("down"));
    assert_eq!([always_answered().await, always_answered().await], [Err("down"), Ok(u32::MAX)]);
    assert_eq!([converted("busy").await, converted("busy").await], [Err("down"), Err("busy")]);
}

#[tokio::test(start_paused = true)]
async fn closures_need_no_types() {
    #[async_trait::async_trait]
    trait Search {
        async fn search(&self, reply: Result<String>) -> Result<String>;
    }

    #[async_trait::async_trait]
    impl Search for Client {
        #[retry(when = |cause| matches!(cause, Cause::BadValue(_)), retry_after = |_| None)]
        #[circuit_breaker(ignore = |error| error.to_string().contains("bidden"))]
        #[fallback(value = self.cached.clone(), fail_if = |text| text.trim().is_empty())]
        async fn search(&self, reply: Result<String>) -> Result<String> {
            reply
        }
    }

    let _isolation = isolate();
    let client = Client { cached: "c".into() };
    assert_eq!(client.search(Ok(" ".into())).await, Ok("c".into()));
    assert_eq!(client.search(Err(Error::Forbidden)).await, Err(Error::Forbidden));
}
