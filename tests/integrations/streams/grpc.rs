//! A server stream of tonic's.

use std::convert::Infallible;

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use http::uri::PathAndQuery;
use resilience_core::{bulkhead, circuit_breaker, grpc, timeout};
use tonic::body::Body;
use tonic::client::GrpcService;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use tower::{Layer, ServiceExt, service_fn};

use super::{Items, NAME, Place, Protocol, Script, declare, layer};
use crate::grpc::listen;

fn send(script: Script) -> Response<BoxStream<'static, Result<String, Status>>> {
    Response::new(script.play().map_err(|_| Status::internal("broke")).boxed())
}

#[circuit_breaker(name = NAME, rules = grpc::ServerRules)]
#[bulkhead(name = NAME, stream)]
#[timeout(name = NAME)]
async fn send_guarded(
    script: Script,
) -> Result<Response<BoxStream<'static, Result<String, Status>>>, Status> {
    Ok(send(script))
}

async fn subscribe(
    channel: impl GrpcService<Body, ResponseBody = Body>,
) -> Result<Streaming<String>, Status> {
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let path = PathAndQuery::from_static("/test.Feed/Follow");
    Ok(client.server_streaming(Request::new(()), path, ProstCodec::default()).await?.into_inner())
}

#[circuit_breaker(name = NAME, rules = grpc::Rules)]
#[bulkhead(name = NAME, stream)]
#[timeout(name = NAME)]
async fn subscribe_guarded(
    channel: Channel,
) -> Result<impl Stream<Item = Result<String, Status>>, Status> {
    subscribe(channel).await
}

fn start(place: Place, script: Script) -> Channel {
    let method = service_fn(move |_: Request<()>| {
        let script = script.clone();
        async move {
            match place {
                Place::ServerAttribute => send_guarded(script).await,
                _ => Ok(send(script)),
            }
        }
    });
    let service = service_fn(move |request: http::Request<Body>| {
        let (mut server, method) =
            (tonic::server::Grpc::new(ProstCodec::default()), method.clone());
        async move { Ok::<_, Infallible>(server.server_streaming(method, request).await) }
    });
    let (service, (incoming, channel)) = (service.boxed_clone(), listen());
    if place == Place::ServerLayer {
        let layer = layer().for_tonic_server().stream().build().unwrap();
        tokio::spawn(Server::builder().layer(layer).serve_with_incoming(service, incoming));
    } else {
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
    }
    channel
}

pub struct Grpc;

impl Protocol for Grpc {
    async fn open(place: Place, script: Script) -> Items {
        let channel = start(place, script);
        let messages = match place {
            Place::ClientAttribute => subscribe_guarded(channel).await.unwrap().boxed(),
            Place::ClientLayer => {
                let layer = layer().for_tonic_client().stream().build().unwrap();
                subscribe(layer.layer(channel)).await.unwrap().boxed()
            }
            _ => subscribe(channel).await.unwrap().boxed(),
        };
        messages.map_ok(drop).err_into().boxed()
    }
}

#[tokio::test]
async fn a_stalled_stream_ends_with_deadline_exceeded() {
    use Place::{ClientAttribute, ClientLayer, ServerAttribute, ServerLayer};

    for place in [ClientAttribute, ClientLayer, ServerAttribute, ServerLayer] {
        let _isolation = resilience_core::testing::isolate();
        let _ = declare(std::time::Duration::from_millis(1));
        let error = super::drain(&mut Grpc::open(place, Script::Stall).await).await.unwrap_err();
        assert_eq!(error.downcast::<Status>().unwrap().code(), Code::DeadlineExceeded, "{place:?}");
    }
}
