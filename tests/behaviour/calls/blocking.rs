//! Plain functions. Their threads use the program's registry, so each test has its own names.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited, TimedOut};
use resilience_core::{bulkhead, circuit_breaker, fallback, rate_limit, retry, timeout};
use tokio::task::spawn_blocking;

use crate::support::*;

fn until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(ms(1));
    }
}

#[test]
fn all_policies_but_the_timeout_work_with_no_runtime() {
    #[circuit_breaker(window = 2, cooldown = "1h", blocking)]
    #[retry(delay = "1ms", attempts = 2)]
    #[bulkhead(max = 1)]
    #[rate_limit(rate = 100)]
    #[fallback(fn = length)]
    fn parse(text: String, tries: &mut u32) -> Result<usize> {
        *tries += 1;
        text.into_bytes().first().map(|_| 0).ok_or(Error::Down)?;
        Err(Error::Down)
    }
    fn length(text: String, _: &mut u32) -> usize {
        text.into_bytes().len()
    }
    let mut tries = 0;
    assert_eq!((parse("abc".into(), &mut tries), tries), (Ok(3), 2));
    assert_eq!((parse("ab".into(), &mut tries), tries), (Ok(2), 2));
}

#[test]
fn a_method_can_return_a_borrow_and_a_panic_is_a_failure() {
    struct Shelf(Vec<String>);
    impl Shelf {
        #[circuit_breaker(window = 2, cooldown = "1h", blocking)]
        fn get(&self, index: usize) -> Result<&str> {
            Ok(&self.0[index])
        }
    }
    let shelf = Shelf(vec!["tea".into()]);
    assert_eq!(shelf.get(0), Ok("tea"));
    assert!(std::panic::catch_unwind(|| shelf.get(1)).is_err());
    assert_eq!(refusal(shelf.get(0)), CircuitOpen);
}

#[test]
fn a_thread_queues_for_a_permit() {
    #[bulkhead(name = "blocking.queue", max = 1, wait = "1h", queue = 1, blocking)]
    fn work(go: Option<mpsc::Receiver<()>>) -> Result<()> {
        if let Some(go) = go {
            go.recv().unwrap();
        }
        Ok(())
    }
    let (go, waits) = mpsc::channel();
    let first = thread::spawn(|| work(Some(waits)));
    until(|| pool("blocking.queue").snapshot().in_flight == 1);
    let second = thread::spawn(|| work(None));
    until(|| pool("blocking.queue").snapshot().queued == 1);
    assert_eq!(refusal(work(None)), BulkheadFull);
    go.send(()).unwrap();
    assert_eq!((first.join().unwrap(), second.join().unwrap()), (Ok(()), Ok(())));
    assert_eq!(pool("blocking.queue").snapshot().in_flight, 0);
}

#[test]
fn a_thread_waits_for_its_turn_and_no_longer_than_it_may() {
    #[rate_limit(rate = 1, per = "20ms", wait = "1h", blocking)]
    fn paced() -> Result<Instant> {
        Ok(Instant::now())
    }
    #[bulkhead(max = 1, wait = "5ms", blocking)]
    fn nested(depth: u32) -> Result<()> {
        if depth == 0 { Ok(()) } else { nested(depth - 1) }
    }
    #[rate_limit(rate = 1, per = "1h", wait = "5ms", blocking)]
    fn rare() -> Result<()> {
        Ok(())
    }
    let began = Instant::now();
    paced().unwrap();
    assert!(paced().unwrap() - began >= ms(20));
    assert_eq!(refusal(nested(1)), BulkheadFull);
    assert_eq!((rare(), refusal(rare())), (Ok(()), RateLimited));
}

#[tokio::test]
async fn work_that_outlives_its_timeout_keeps_its_permit() {
    static STARTED: AtomicU32 = AtomicU32::new(0);
    #[bulkhead(name = "blocking.resize", max = 2, blocking)]
    fn resize(go: &mpsc::Receiver<()>) -> Result<()> {
        STARTED.fetch_add(1, SeqCst);
        let _ = go.recv();
        Ok(())
    }
    #[timeout("2ms")]
    async fn thumbnail(go: mpsc::Receiver<()>) -> Result<()> {
        spawn_blocking(move || resize(&go)).await.unwrap()
    }
    let mut holds = Vec::new();
    for _ in 0..20 {
        let (hold, go) = mpsc::channel();
        holds.push(hold);
        assert!(matches!(refusal(thumbnail(go).await), TimedOut | BulkheadFull));
    }
    until(|| pool("blocking.resize").snapshot().rejected == 18 && STARTED.load(SeqCst) >= 2);
    assert_eq!(STARTED.load(SeqCst), 2);
    drop(holds);
    until(|| pool("blocking.resize").snapshot().in_flight == 0);
}
