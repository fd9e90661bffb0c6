//! One replica's way to the server, which can be cut.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

pub struct Proxy {
    pub url: String,
    is_cut: Arc<AtomicBool>,
    _runtime: Runtime,
}

impl Proxy {
    pub fn to(server: SocketAddr) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((server.ip(), 0))).unwrap();
        let url = format!("redis://{}", listener.local_addr().unwrap());
        let is_cut = Arc::<AtomicBool>::default();
        let flag = Arc::clone(&is_cut);
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let far = TcpStream::connect(server).await.unwrap();
                let [near, far] = [near, far].map(|stream| {
                    stream.set_nodelay(true).unwrap();
                    stream.into_split()
                });
                tokio::spawn(carry(near.0, far.1, Arc::clone(&flag)));
                tokio::spawn(carry(far.0, near.1, Arc::clone(&flag)));
            }
        });
        Self { url, is_cut, _runtime: runtime }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Relaxed);
    }
}

/// A connection that has met the cut stays open and silent for good, as behind a firewall that forgot it.
async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, is_cut: Arc<AtomicBool>) {
    let (mut buffer, mut is_lost) = (vec![0; 16 * 1024], false);
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        is_lost |= is_cut.load(Relaxed);
        if !is_lost && to.write_all(&buffer[..length]).await.is_err() {
            return;
        }
    }
}
