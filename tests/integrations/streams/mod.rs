//! Streams over real sockets: each scenario with each protocol, and the policies in each place.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{Bulkhead, CircuitBreaker, Timeout, testing};
use tokio::sync::Notify;

use crate::{LONG, recorded, until};

mod events;
mod grpc;

const NAME: &str = "stream";
const IDLE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    ClientAttribute,
    ClientLayer,
    ServerAttribute,
    ServerLayer,
}

/// What the server sends. Each begins with an item.
#[derive(Clone)]
enum Script {
    Stall,
    FailWhen(Arc<Notify>),
    /// As fast as it is read, so that it fills every buffer on its way.
    FloodUntil(Arc<Notify>),
}

struct Broke;

impl Script {
    fn play(self) -> BoxStream<'static, Result<String, Broke>> {
        let rest = match self {
            Self::Stall => stream::pending().boxed(),
            Self::FailWhen(cue) => stream::once(cue.notified_owned()).map(|()| Err(Broke)).boxed(),
            Self::FloodUntil(cue) => stream::repeat_with(|| Ok("x".repeat(1 << 16)))
                .take_until(cue.notified_owned())
                .boxed(),
        };
        stream::iter([Ok("first".into())]).chain(rest).boxed()
    }
}

/// What the consumer reads.
type Items = BoxStream<'static, anyhow::Result<()>>;

trait Protocol {
    async fn open(place: Place, script: Script) -> Items;
}

fn layer() -> LayerBuilder {
    ResilienceLayer::builder().circuit_breaker(NAME).bulkhead(NAME).timeout(NAME)
}

/// Gives the number of permits that are out.
fn declare(idle: Duration) -> impl Fn() -> u64 {
    CircuitBreaker::builder(NAME).register().unwrap();
    Timeout::builder(NAME).idle(idle).register().unwrap();
    let pool = Bulkhead::builder(NAME).max(1).register().unwrap();
    move || pool.snapshot().stats.in_flight
}

async fn drain(items: &mut Items) -> anyhow::Result<()> {
    items.try_collect().await
}

async fn stalls<P: Protocol>(place: Place) {
    let permits = declare(IDLE);
    let mut items = P::open(place, Script::Stall).await;
    drain(&mut items).await.unwrap_err();
    assert_eq!((recorded(NAME), permits()), ((0, 1, 0), 0));
}

async fn fails_half_way<P: Protocol>(place: Place) {
    let (permits, cue) = (declare(LONG), Arc::new(Notify::new()));
    let mut items = P::open(place, Script::FailWhen(Arc::clone(&cue))).await;
    items.next().await.unwrap().unwrap();
    assert_eq!((recorded(NAME), permits()), ((0, 0, 0), 1));

    cue.notify_one();
    drain(&mut items).await.unwrap_err();
    assert_eq!(recorded(NAME), (0, 1, 0));
    drop(items);
    until(|| permits() == 0).await;
}

async fn has_a_slow_consumer<P: Protocol>(place: Place) {
    let (permits, cue) = (declare(IDLE), Arc::new(Notify::new()));
    let mut items = P::open(place, Script::FloodUntil(Arc::clone(&cue))).await;
    items.next().await.unwrap().unwrap();
    if matches!(place, Place::ClientLayer | Place::ServerLayer) {
        until(|| permits() == 0).await;
    } else {
        tokio::time::sleep(IDLE * 2).await;
        assert_eq!(permits(), 1);
    }

    cue.notify_one();
    drain(&mut items).await.unwrap();
    assert_eq!((recorded(NAME), permits()), ((1, 0, 0), 0));
}

async fn has_a_consumer_that_leaves<P: Protocol>(place: Place) {
    let permits = declare(LONG);
    let mut items = P::open(place, Script::Stall).await;
    items.next().await.unwrap().unwrap();
    assert_eq!(permits(), 1);

    drop(items);
    until(|| permits() == 0).await;
    assert_eq!(recorded(NAME), (1, 0, 0));
}

macro_rules! matrix {
    ($($module:ident: $Protocol:ty, $place:ident;)+) => {$(
        mod $module {
            matrix!(@ $Protocol, $place: stalls fails_half_way has_a_slow_consumer has_a_consumer_that_leaves);
        }
    )+};
    (@ $Protocol:ty, $place:ident: $($scenario:ident)+) => {$(
        #[tokio::test]
        async fn $scenario() {
            let _isolation = super::testing::isolate();
            super::$scenario::<$Protocol>(super::Place::$place).await;
        }
    )+};
}

matrix! {
    events_under_a_clients_attribute: super::events::Events, ClientAttribute;
    events_under_a_clients_layer: super::events::Events, ClientLayer;
    events_under_a_servers_attribute: super::events::Events, ServerAttribute;
    events_under_a_servers_layer: super::events::Events, ServerLayer;
    grpc_under_a_clients_attribute: super::grpc::Grpc, ClientAttribute;
    grpc_under_a_clients_layer: super::grpc::Grpc, ClientLayer;
    grpc_under_a_servers_attribute: super::grpc::Grpc, ServerAttribute;
    grpc_under_a_servers_layer: super::grpc::Grpc, ServerLayer;
}
