//! One round: two multi-thread runtimes and a succession of short-lived threads, all at once.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use futures_util::FutureExt;
use resilience_core::{UnavailableKind, registry};
use tokio::runtime::Builder;
use tokio::task::{JoinSet, yield_now};

use crate::checkout;
use crate::ledger::Entry;
use crate::service::{Error, FUNCTIONS, Function, Planned, random_config};

const CLIENTS_PER_RUNTIME: usize = 32;
const CALLS_PER_SHORT_THREAD: u64 = 200;

/// The numbers of the requests that are still to be made.
struct Requests {
    next: AtomicU64,
    end: u64,
    /// Set on a panic that no body planned or a wrong checkout, which an aborted task could otherwise swallow.
    has_failed: AtomicBool,
}

impl Requests {
    fn take(&self) -> Option<u64> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&request| request < self.end)
    }

    fn remain(&self) -> bool {
        self.next.load(Relaxed) < self.end
    }
}

/// Makes exactly `calls` calls. All threads have ended when it returns.
pub fn run_round(round: u64, calls: u64) {
    let booked = || FUNCTIONS.iter().map(|function| function.ledger().calls()).sum::<u64>();
    let before = booked();
    let (next, has_failed) = (AtomicU64::new(before), AtomicBool::new(false));
    let requests = &Arc::new(Requests { next, end: before + calls, has_failed });
    registry().configure(random_config()).unwrap();

    std::thread::scope(|scope| {
        for workers in [2, 3] {
            scope.spawn(move || run_runtime(requests, workers));
        }
        while requests.remain() {
            scope.spawn(|| run_short_thread(requests)).join().unwrap();
        }
    });
    assert!(
        !requests.has_failed.load(Relaxed),
        "a call panicked by itself or a checkout was wrong in round {round}"
    );
    assert_eq!(booked() - before, calls);
}

/// Aborts clients at random, and shuts down with calls in flight.
fn run_runtime(requests: &Arc<Requests>, workers: usize) {
    let runtime = Builder::new_multi_thread().worker_threads(workers).enable_time().build();
    runtime.unwrap().block_on(async {
        let mut clients = JoinSet::new();
        while requests.remain() {
            while clients.len() < CLIENTS_PER_RUNTIME {
                clients.spawn(client(Arc::clone(requests), 100));
            }
            let victim = clients.spawn(client(Arc::clone(requests), u64::MAX));
            // It ends when some other client does, which is at no particular point of its own.
            if let Some(Err(error)) = clients.join_next().await {
                assert!(error.is_cancelled(), "{error}");
            }
            victim.abort();
        }
    });
}

fn run_short_thread(requests: &Arc<Requests>) {
    let runtime = Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(client(Arc::clone(requests), CALLS_PER_SHORT_THREAD));
}

async fn client(requests: Arc<Requests>, calls: u64) {
    for request in (0..calls).map_while(|_| requests.take()) {
        let function = fastrand::choice(FUNCTIONS).unwrap();
        if !call(function, request).await {
            requests.has_failed.store(true, Relaxed);
        }
        if fastrand::u32(..8) == 0 && !checkout::is_honest().await {
            requests.has_failed.store(true, Relaxed);
        }
        if fastrand::u32(..500) == 0 {
            operate(function).await;
        }
        if fastrand::bool() {
            yield_now().await;
        }
    }
}

/// Makes a call and books its end. False if it panicked and its body did not.
async fn call(function: Function, request: u64) -> bool {
    let line = function.ledger().open(Entry::Cancelled);
    let mut call = pin!(AssertUnwindSafe(function.call(request)).catch_unwind());
    let mut patience = if fastrand::u32(..10) == 0 { fastrand::u32(1..=2) } else { u32::MAX };
    let ended = poll_fn(|context| {
        patience -= 1;
        match call.as_mut().poll(context) {
            Poll::Pending if patience == 0 => Poll::Ready(None),
            poll => poll.map(Some),
        }
    });
    let Some(result) = ended.await else { return true };

    line.close(match &result {
        Ok(Ok(Some(answer))) if *answer == request => Entry::Answered,
        Ok(Ok(Some(_))) => Entry::Stale,
        Ok(Ok(None)) => Entry::Defaulted,
        Ok(Err(Error::Failed)) => Entry::Failed,
        Ok(Err(Error::Ignored)) => Entry::Ignored,
        Ok(Err(Error::Unavailable(refusal))) => match refusal.kind() {
            UnavailableKind::CircuitOpen => Entry::CircuitOpen,
            UnavailableKind::RateLimited => Entry::RateLimited,
            UnavailableKind::BulkheadFull => Entry::BulkheadFull,
            _ => Entry::TimedOut,
        },
        Err(_) => Entry::Panicked,
    });
    result.err().is_none_or(|payload| payload.is::<Planned>())
}

/// Does what a person on call might, while the calls go on.
async fn operate(function: Function) {
    struct Reset(resilience_core::CircuitBreaker);
    impl Drop for Reset {
        fn drop(&mut self) {
            self.0.reset();
        }
    }

    match fastrand::u32(..3) {
        0 => drop(registry().snapshot()),
        1 => {
            registry().configure(random_config()).unwrap();
            function.ledger().add(Entry::Reloaded);
        }
        _ => {
            let breaker = Reset(registry().circuit_breaker(function.name()).unwrap());
            match fastrand::u32(..3) {
                0 => breaker.0.force_open(),
                // A disabled breaker counts nothing, so the others are spared to keep exact books.
                1 if function == Function::Retried => breaker.0.disable(),
                _ => breaker.0.metrics_only(),
            }
            function.ledger().add(Entry::SetByHand);
            yield_now().await;
        }
    }
}
