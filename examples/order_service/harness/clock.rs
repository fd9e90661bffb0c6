//! The comparison's clock, which stands still whenever the machine has no time for this process.
//!
//! On the wall clock, a stall of half a second makes a healthy provider time out. So tokio's clock
//! is paused, and moved on by hand: a millisecond for every few turns of the runtime. An exchange
//! over loopback needs a certain number of turns, however long the machine takes over them.
//!
//! Shops, providers, shoppers and policies must all run on this runtime, and read only its clock.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use tokio::task::yield_now;
use tokio::time::{advance, pause};

const STEP: Duration = Duration::from_millis(1);
/// In a turn the runtime looks at its sockets, and runs the tasks that are ready.
const TURNS_TO_A_STEP: usize = 4;

/// Runs `play` on this clock. It needs a runtime with a single thread.
pub async fn drive<T>(play: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    pause();
    tokio::select! {
        result = play => result,
        stopped = tokio::spawn(keep_time()) => match stopped?? {},
    }
}

/// Blocks where it has to wait: a paused runtime with nothing to do would leap to its next timer,
/// past the answers that are on their way.
async fn keep_time() -> io::Result<Infallible> {
    let mut wire = Wire::connect()?;
    let mut due = std::time::Instant::now();
    loop {
        for _ in 0..TURNS_TO_A_STEP {
            yield_now().await;
        }
        wire.cross()?;
        // Never ahead of the wall clock, so that the outage can be watched.
        due += STEP;
        std::thread::sleep(due.saturating_duration_since(std::time::Instant::now()));
        advance(STEP).await;
    }
}

/// A connection to itself, which holds the clock back while the kernel is late with its packets.
struct Wire {
    near: TcpStream,
    far: TcpStream,
}

impl Wire {
    fn connect() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let near = TcpStream::connect(listener.local_addr()?)?;
        near.set_nodelay(true)?;
        Ok(Self { near, far: listener.accept()?.0 })
    }

    fn cross(&mut self) -> io::Result<()> {
        self.near.write_all(&[0])?;
        self.far.read_exact(&mut [0])
    }
}
