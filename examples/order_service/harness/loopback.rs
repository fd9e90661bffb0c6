//! HTTP that never leaves this machine.

use std::net::Ipv4Addr;

use axum::Router;
use axum::serve::ListenerExt;
use reqwest::{Client, ClientBuilder, Url};
use tokio::net::TcpListener;

/// Serves on a free port for as long as the runtime lives.
pub async fn serve(router: Router) -> anyhow::Result<Url> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?).parse()?;
    // Nagle's algorithm could hold an answer back for a span of the kernel's own clock.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}

pub fn client() -> ClientBuilder {
    Client::builder().no_proxy()
}
