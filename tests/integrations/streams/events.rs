//! Server-sent events, from axum to reqwest.

use std::io;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::{Stream, StreamExt, TryStreamExt};
use resilience_core::{Unavailable, bulkhead, circuit_breaker, http, timeout};
use tower::{Layer, ServiceExt};

use super::{Items, NAME, Place, Protocol, Script, layer};
use crate::{client, serve};

async fn send(State(script): State<Script>) -> Response {
    let events = script.play().map_ok(|text| Event::default().data(text));
    Sse::new(events.map_err(|_| io::Error::other("broke"))).into_response()
}

#[circuit_breaker(name = NAME, rules = http::ServerRules)]
#[bulkhead(name = NAME, stream)]
#[timeout(name = NAME)]
async fn send_guarded(script: State<Script>) -> Result<Response, Unavailable> {
    Ok(send(script).await)
}

#[circuit_breaker(name = NAME, rules = http::Rules)]
#[bulkhead(name = NAME, stream)]
#[timeout(name = NAME)]
async fn subscribe(url: String) -> anyhow::Result<impl Stream<Item = anyhow::Result<Bytes>>> {
    Ok(http::error_for_status(client().get(url).send().await?)?.bytes_stream().err_into())
}

pub struct Events;

impl Protocol for Events {
    async fn open(place: Place, script: Script) -> Items {
        let route = match place {
            Place::ServerAttribute => get(send_guarded),
            Place::ServerLayer => get(send).layer(layer().stream().for_axum().build().unwrap()),
            _ => get(send),
        };
        let url = serve(Router::new().route("/", route).with_state(script)).await + "/";
        let request = client().get(&url).build().unwrap();
        let response = match place {
            Place::ClientAttribute => return subscribe(url).await.unwrap().map_ok(drop).boxed(),
            Place::ClientLayer => {
                let layer = layer().rules(http::Rules).stream().build().unwrap();
                layer.layer(client()).oneshot(request).await.unwrap()
            }
            _ => client().execute(request).await.unwrap(),
        };
        assert_eq!(response.url().as_str(), url);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        response.bytes_stream().map_ok(drop).err_into().boxed()
    }
}
