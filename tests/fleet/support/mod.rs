pub mod cluster;
pub mod log;
pub mod page;
pub mod process;
pub mod proxy;
pub mod replica;
pub mod scene;
pub mod server;
pub mod service;

use std::time::{Duration, Instant};

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Waits until it holds, and tells how long that took. The limit only ends a test that has failed.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) -> Duration {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < ms(60_000), "it never came to that");
        std::thread::sleep(ms(20));
    }
    began.elapsed()
}

#[track_caller]
pub fn throughout(time: Duration, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while began.elapsed() < time {
        assert!(condition(), "it stopped holding after {:?}", began.elapsed());
        std::thread::sleep(ms(20));
    }
}
