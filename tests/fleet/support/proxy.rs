//! A way to the server, which can be cut, broken or led to another server.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

pub struct Proxy {
    pub url: String,
    way: Arc<Mutex<Way>>,
    _runtime: Runtime,
}

#[derive(Clone, Copy)]
struct Way {
    server: SocketAddr,
    is_cut: bool,
    breaks_at: Option<&'static str>,
}

impl Proxy {
    pub fn to(server: SocketAddr) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((server.ip(), 0))).unwrap();
        let url = format!("redis://{}", listener.local_addr().unwrap());
        let way = Arc::new(Mutex::new(Way { server, is_cut: false, breaks_at: None }));
        let shared = Arc::clone(&way);
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let server = shared.lock().unwrap().server;
                let far = TcpStream::connect(server).await.unwrap();
                let [near, far] = [near, far].map(|stream| {
                    stream.set_nodelay(true).unwrap();
                    stream.into_split()
                });
                tokio::spawn(carry(near.0, far.1, Arc::clone(&shared)));
                tokio::spawn(carry(far.0, near.1, Arc::clone(&shared)));
            }
        });
        Self { url, way, _runtime: runtime }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.way.lock().unwrap().is_cut = is_cut;
    }

    /// New connections go there, as when a host's name gets another address.
    pub fn redirect(&self, server: SocketAddr) {
        self.way.lock().unwrap().server = server;
    }

    /// A connection is closed when it is to carry this text.
    pub fn break_at(&self, text: &'static str) {
        self.way.lock().unwrap().breaks_at = Some(text);
    }
}

/// A connection that has met the cut stays open and silent for good, as behind a firewall that forgot it.
async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, way: Arc<Mutex<Way>>) {
    let (mut buffer, mut is_lost) = (vec![0; 16 * 1024], false);
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        let Way { is_cut, breaks_at, .. } = *way.lock().unwrap();
        is_lost |= is_cut;
        let breaks =
            breaks_at.is_some_and(|it| String::from_utf8_lossy(&buffer[..length]).contains(it));
        if breaks || !is_lost && to.write_all(&buffer[..length]).await.is_err() {
            return;
        }
    }
}
