//! All that the replicas of this process log, at every level.

use std::io::{self, Write};
use std::sync::{Mutex, Once};

static TEXT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        TEXT.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        subscriber.without_time().with_ansi(false).with_writer(|| Log).init();
    });
}

pub fn lines_with(text: &str) -> Vec<String> {
    let all = String::from_utf8(TEXT.lock().unwrap().clone()).unwrap();
    all.lines().filter(|line| line.contains(text)).map(|line| line.trim().into()).collect()
}
