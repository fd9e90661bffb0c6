//! The attributes among other macros, and under other names.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use axum::extract::State;
use axum::http::{Method, Request, StatusCode};
use resilience_core::testing::isolate;
use resilience_core::{bulkhead, circuit_breaker as guarded, fallback, registry, retry};
use tower::ServiceExt;
use tracing::{Subscriber, instrument, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::{Error, Result};

#[tokio::test(start_paused = true)]
async fn renamed_qualified_and_conditional_attributes_form_one_stack() {
    #[guarded(name = "renamed")]
    #[cfg_attr(any(), bulkhead(max = 0))]
    #[cfg_attr(test, fallback(value = *runs))]
    #[inline]
    #[::resilience_core::retry(attempts = 2)]
    async fn count(runs: &mut u32) -> Result<u32> {
        *runs += 1;
        Err(Error::Down)
    }

    let _isolation = isolate();
    assert_eq!(count(&mut 0).await, Ok(2));
    assert_eq!(registry().circuit_breaker("renamed").unwrap().snapshot().failures, 2);
}

#[guarded]
#[tokio::test]
async fn a_test_can_itself_be_protected() -> Result<()> {
    let name = concat!(module_path!(), "::a_test_can_itself_be_protected");
    assert!(registry().circuit_breaker(name).is_some());
    Ok(())
}

struct Spans(Arc<std::sync::Mutex<Vec<String>>>);

impl<S: Subscriber> Layer<S> for Spans {
    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        if span.metadata().target() != "resilience" {
            self.0.lock().unwrap().push(format!("{}{}", span.metadata().name(), span.values()));
        }
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == "fields" {
            self.0.lock().unwrap().extend(event.fields().map(|field| field.name().to_owned()));
        }
    }
}

#[derive(Debug)]
struct Counter(u32);

struct Secret;

impl Counter {
    #[retry]
    #[instrument(skip(self, hidden), fields(twice = id * 2))]
    #[fallback(value = self.0)]
    async fn below(
        &mut self,
        State(id): State<u32>,
        (hidden, _): (&Secret, u8),
        _: &Secret,
    ) -> Result<u32> {
        let Secret = hidden;
        self.0 += id;
        Err(Error::Down)
    }

    #[instrument(skip_all)]
    #[retry]
    async fn above(&mut self) -> Result<u32> {
        self.0 += 1;
        Err(Error::Down)
    }
}

#[tokio::test(start_paused = true)]
async fn instrument_gives_a_span_to_the_call_when_below_and_to_each_attempt_when_above() {
    let _isolation = isolate();
    let spans = Arc::default();
    let subscriber = tracing_subscriber::registry().with(Spans(Arc::clone(&spans)));
    let _subscriber = tracing::subscriber::set_default(subscriber);

    let mut counter = Counter(0);
    assert_eq!(counter.below(State(2), (&Secret, 0), &Secret).await, Ok(6));
    assert_eq!(counter.above().await, Err(Error::Down));
    assert_eq!(*spans.lock().unwrap(), ["below{id: 2, twice: 4}", "above{}", "above{}", "above{}"]);
}

#[tokio::test]
async fn log_fields_keep_the_name_self() {
    #[derive(Debug)]
    struct Client {
        id: u32,
    }

    impl Client {
        #[retry]
        async fn log(&mut self) -> Result<()> {
            tracing::info!(target: "fields", ?self, self.id, "from {self:?} {}", self.id);
            Ok(())
        }
    }

    let _isolation = isolate();
    let fields = Arc::default();
    let subscriber = tracing_subscriber::registry().with(Spans(Arc::clone(&fields)));
    let _subscriber = tracing::subscriber::set_default(subscriber);
    Client { id: 1 }.log().await.unwrap();
    assert_eq!(*fields.lock().unwrap(), ["message", "self", "self.id"]);
}

#[axum::debug_handler]
#[retry]
#[bulkhead(max = 1)]
#[fallback(error = |_| StatusCode::SERVICE_UNAVAILABLE)]
async fn handler(
    State(runs): State<Arc<AtomicU32>>,
    method: Method,
) -> std::result::Result<String, StatusCode> {
    if runs.fetch_add(1, Relaxed) == 0 {
        Err(StatusCode::BAD_GATEWAY)
    } else {
        Ok(method.to_string())
    }
}

#[tokio::test(start_paused = true)]
async fn an_axum_handler_works_and_is_listed_once() {
    let _isolation = isolate();
    let app =
        axum::Router::new().route("/", axum::routing::get(handler)).with_state(Arc::default());
    let response = app.oneshot(Request::get("/").body(String::new()).unwrap()).await.unwrap();
    assert_eq!(response.status(), StatusCode::OK);

    let names = registry().snapshot().bulkheads.into_iter().map(|bulkhead| bulkhead.name);
    let names: Vec<_> = names.filter(|name| name.contains("handler")).collect();
    assert_eq!(names, [concat!(module_path!(), "::handler")]);
}

#[tokio::test]
async fn a_guarded_function_can_be_declared_inside_another() {
    #[retry(attempts = 1)]
    async fn outer() -> Result<u32> {
        #[fallback(value = 7)]
        async fn inner() -> Result<u32> {
            Err(Error::Down)
        }
        inner().await
    }
    let _isolation = isolate();
    assert_eq!(outer().await, Ok(7));
}
