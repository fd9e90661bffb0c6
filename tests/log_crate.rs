//! A program with a `log` logger and no `tracing` subscriber gets the warnings too. It is a process of
//! its own, as `tracing` stops passing lines on once any subscriber has been set.

use std::io;
use std::sync::Mutex;

use resilience_core::{rate_limit, retry};

struct Lines(Mutex<Vec<String>>);

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, line: &log::Record<'_>) {
        self.0.lock().unwrap().push(line.args().to_string());
    }

    fn flush(&self) {}
}

static LINES: Lines = Lines(Mutex::new(Vec::new()));

#[rate_limit(name = "sms", rate = 1)]
async fn send() -> io::Result<()> {
    Ok(())
}

#[retry(name = "mail", attempts = 2)]
async fn deliver() -> io::Result<()> {
    Err(io::Error::other("mailbox is away"))
}

#[tokio::test(start_paused = true)]
async fn a_refusal_and_a_give_up_reach_the_logger() {
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Info);

    send().await.unwrap();
    send().await.unwrap_err();
    deliver().await.unwrap_err();

    let lines = LINES.0.lock().unwrap().clone();
    // A span would be a line too, and one that nothing throttles.
    let [refusal, _retry, give_up] = &lines[..] else { panic!("{lines:?}") };
    assert!(refusal.contains("refused") && refusal.contains("sms"), "{refusal}");
    assert!(give_up.contains("giving up") && give_up.contains("mailbox is away"), "{give_up}");
}
