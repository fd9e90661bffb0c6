//! An axum server on loopback, with a pool of workers behind a queue. Like a real one, it goes on
//! with a request whose caller has given up.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use crate::trouble::{Trouble, WARM_UP};

const WORKERS: u32 = 10;
/// The mean time that a request takes a worker. It is spent asleep, to leave the processor alone.
const WORK: Duration = Duration::from_millis(40);
/// A cold cache makes that so many times longer.
const COLD: f64 = 8.0;
/// The answers that bring about two thirds of the warmth back.
const CACHE: f64 = 200.0;

/// The requests a second that it can serve. Timers round up to a millisecond.
pub fn capacity() -> f64 {
    f64::from(WORKERS) / (WORK.as_secs_f64() + 0.001)
}

struct Process {
    trouble: Trouble,
    start: Instant,
    workers: Semaphore,
    is_cold: bool,
    /// Those that a caller was still waiting for.
    answers: AtomicU32,
}

/// Serves for as long as the runtime lives. The socket that it gives keeps the port taken while
/// nothing listens on it.
pub fn start(trouble: Trouble, start: Instant) -> io::Result<TcpSocket> {
    let reservation = bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = reservation.local_addr()?;
    let listen = move |is_cold| -> io::Result<_> {
        let workers = Semaphore::new(WORKERS as usize);
        let process = Process { trouble, start, workers, is_cold, answers: AtomicU32::new(0) };
        let listener = bind(address)?.listen(4096)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, Router::new().route("/", get(answer)).with_state(process.into())))
    };
    let first = listen(false)?;
    tokio::spawn(async move {
        let life = async {
            if matches!(trouble, Trouble::Surge | Trouble::Hang) {
                return first.await;
            }
            first.with_graceful_shutdown(sleep_until(start + WARM_UP)).await?;
            sleep_until(start + WARM_UP + trouble.lasts()).await;
            listen(trouble == Trouble::Restart)?.await
        };
        life.await.expect("the server listens");
    });
    Ok(reservation)
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseport(true)?;
    socket.bind(address)?;
    Ok(socket)
}

async fn answer(State(process): State<Arc<Process>>) {
    if process.trouble == Trouble::Hang && process.trouble.is_on(process.start.elapsed()) {
        return std::future::pending().await;
    }
    // This handler is dropped when its caller hangs up, and the task is not.
    tokio::spawn(work(Arc::clone(&process))).await.expect("work does not panic");
    process.answers.fetch_add(1, Relaxed);
}

async fn work(process: Arc<Process>) {
    let _worker = process.workers.acquire().await;
    let warmth = f64::from(process.answers.load(Relaxed)) / CACHE;
    let misses = if process.is_cold { (-warmth).exp() } else { 0.0 };
    sleep(WORK.mul_f64((0.5 + fastrand::f64()) * (1.0 + (COLD - 1.0) * misses))).await;
}
