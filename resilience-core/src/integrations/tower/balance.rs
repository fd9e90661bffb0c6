//! Keeps a load balancer away from an endpoint whose breaker refuses.
//!
//! Such an endpoint answers at once, so it has the least load and would get nearly every request.
//! Readiness is the only way to turn a balancer away, but if all endpoints did so, their callers would
//! hang. And tower tells a service nothing of its balancer, or of the others behind it.
//!
//! So the endpoint finds out by trying. If there is another service of its type, it says `Pending` and
//! wakes its caller. A balancer then calls that other one, or waits for it, and the endpoint stays
//! aside for as long as it sees this. Any other caller just asks again, and soon gets its refusal.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{ptr, thread};

use tokio::time::{Sleep, sleep};

use crate::handle::CircuitBreaker;

/// More than the polls that a balancer spends on one endpoint for one request.
const PATIENCE: u8 = 4;
/// How often an endpoint looks again while its caller waits for another.
const RECHECK: Duration = Duration::from_millis(10);
const NOBODY: u64 = 0;

static ENDPOINTS: Mutex<Vec<Weak<Endpoint>>> = Mutex::new(Vec::new());
/// Orders the calls against the polls of endpoints that refuse. Only the latter advance it.
static ROUND: AtomicU64 = AtomicU64::new(1);

/// A service with a breaker and backpressure, and its clones.
struct Endpoint {
    service_type: &'static str,
    breaker: CircuitBreaker,
    awaited_by: AtomicU64,
    called_by: AtomicU64,
    called_in_round: AtomicU64,
}

impl Endpoint {
    /// Their breakers are not asked here. One may belong to another test, with another clock.
    fn alternatives(&self) -> Vec<Arc<Self>> {
        let mut others: Vec<_> = endpoints().iter().filter_map(Weak::upgrade).collect();
        others.retain(|other| {
            other.service_type == self.service_type && !ptr::eq(Arc::as_ptr(other), self)
        });
        others
    }

    fn has_room(&self) -> bool {
        self.breaker.core().has_room()
    }
}

/// One clone's dealings with its caller.
pub(super) struct Candidate {
    endpoint: Arc<Endpoint>,
    is_awaited: bool,
    aside: Option<Aside>,
}

struct Aside {
    /// Who polled it last, and when.
    caller: u64,
    round: u64,
    /// The polls since the caller last went elsewhere.
    polls: u8,
    recheck: Option<Pin<Box<Sleep>>>,
}

impl Candidate {
    pub(super) fn new<S>(breaker: CircuitBreaker) -> Self {
        let [awaited_by, called_by, called_in_round] = [NOBODY, NOBODY, 0].map(AtomicU64::new);
        let service_type = std::any::type_name::<S>();
        let endpoint =
            Arc::new(Endpoint { service_type, breaker, awaited_by, called_by, called_in_round });
        let mut all = endpoints();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&endpoint));
        Self { endpoint, is_awaited: false, aside: None }
    }

    /// `poll_inner` is asked only while the breaker has room.
    pub(super) fn poll_ready<E>(
        &mut self,
        context: &mut Context<'_>,
        poll_inner: impl FnOnce(&mut Context<'_>) -> Poll<Result<(), E>>,
    ) -> Poll<Result<(), E>> {
        if !self.endpoint.has_room() {
            self.set_awaited(false);
            return self.poll_aside(context).map(Ok);
        }
        self.aside = None;
        let poll = poll_inner(context);
        self.set_awaited(poll.is_pending());
        poll
    }

    pub(super) fn note_call(&mut self) {
        if self.aside.take().is_none() {
            self.endpoint.called_by.store(caller(), Relaxed);
            self.endpoint.called_in_round.store(ROUND.load(Relaxed), Relaxed);
        }
    }

    fn poll_aside(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let (caller, round) = (caller(), ROUND.fetch_add(1, Relaxed) + 1);
        let aside = self.aside.get_or_insert(Aside { caller, round, polls: 0, recheck: None });
        let others = self.endpoint.alternatives();
        let was_passed_over = others.iter().any(|other| {
            other.called_by.load(Relaxed) == aside.caller
                && other.called_in_round.load(Relaxed) >= aside.round
        });
        (aside.caller, aside.round) = (caller, round);
        if was_passed_over {
            aside.polls = 0;
        }
        if others.iter().any(|other| other.awaited_by.load(Relaxed) == caller && other.has_room()) {
            aside.polls = 0;
            ready!(
                aside
                    .recheck
                    .get_or_insert_with(|| Box::pin(sleep(RECHECK)))
                    .as_mut()
                    .poll(context)
            );
            aside.recheck = None;
        } else if others.is_empty() || aside.polls == PATIENCE {
            return Poll::Ready(());
        } else {
            aside.polls += 1;
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    fn set_awaited(&mut self, is_awaited: bool) {
        if is_awaited || self.is_awaited {
            self.endpoint.awaited_by.store(if is_awaited { caller() } else { NOBODY }, Relaxed);
        }
        self.is_awaited = is_awaited;
    }
}

impl Clone for Candidate {
    fn clone(&self) -> Self {
        Self { endpoint: Arc::clone(&self.endpoint), is_awaited: false, aside: None }
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        self.set_awaited(false);
    }
}

/// The current task, or the thread outside of one. It is never [`NOBODY`].
fn caller() -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    hasher.hash_one(tokio::task::try_id().ok_or_else(|| thread::current().id())) | 1
}

fn endpoints() -> MutexGuard<'static, Vec<Weak<Endpoint>>> {
    ENDPOINTS.lock().unwrap_or_else(PoisonError::into_inner)
}
