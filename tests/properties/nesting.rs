//! Every way to make a call, nested at random, with failures, timeouts and cancellation.
//!
//! No model says what the result should be. The calls themselves check the three promises: no critical
//! failure is covered, nothing in doubt is repeated, and no limit is exceeded.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, Stream, TryStreamExt, stream};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    Handling, Rules, Unavailable, bulkhead, circuit_breaker, context, deadline, fallback,
    rate_limit, registry, retry, timeout,
};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tower::{Layer, ServiceExt, service_fn};

use crate::cases::{Case, for_each_case, pass};

const MAX: u32 = 2;
const RATE: u32 = 10;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("failed")]
    Failed,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

type Result<T = ()> = std::result::Result<T, Error>;

struct InDoubt;

impl Rules<Error> for InDoubt {
    fn on_error(&self, _: &Error) -> Handling {
        Handling::new().in_doubt()
    }
}

#[derive(Debug)]
enum Node {
    Leaf(Leaf),
    /// With the ids of the leaves under it.
    Around(Wrapper, Range<usize>, Box<Node>),
    Join(Vec<Node>),
    Then(Box<[Node; 2]>),
}

#[derive(Clone, Copy, Debug)]
struct Leaf {
    id: usize,
    kind: Kind,
    fails: bool,
    takes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Critical,
    CriticalStream,
    CriticalHandle,
    CriticalLayer,
    Write,
    WriteStream,
    Method,
}

#[derive(Clone, Copy, Debug)]
enum Wrapper {
    Retry,
    RetryHandle,
    Fallback,
    Timeout,
    Deadline,
    Cancel,
    Method,
    Carry,
}

fn tree(case: &mut Case, depth: u32, leaves: &mut usize) -> Node {
    use {Kind as K, Wrapper as W};
    let first = *leaves;
    match if depth == 0 { 0 } else { case.rng.u32(..12) } {
        0 => {
            *leaves += 1;
            let critical =
                case.pick(&[K::Critical, K::CriticalStream, K::CriticalHandle, K::CriticalLayer]);
            let kind = case.pick(&[critical, K::Write, K::WriteStream, K::Method, K::Method]);
            Node::Leaf(Leaf {
                id: first,
                kind,
                fails: case.chance(35),
                takes: case.pick(&[0, 3, 8, 30]),
            })
        }
        1 | 2 => Node::Join((0..3).map(|_| tree(case, depth - 1, leaves)).collect()),
        3 => Node::Then([tree(case, depth - 1, leaves), tree(case, depth - 1, leaves)].into()),
        _ => {
            let cut = case.pick(&[W::Timeout, W::Deadline, W::Cancel]);
            let wrapper =
                case.pick(&[W::Retry, W::RetryHandle, W::Fallback, W::Method, W::Carry, cut]);
            let inner = tree(case, depth - 1, leaves);
            Node::Around(wrapper, first..*leaves, inner.into())
        }
    }
}

/// What the leaves have done, and the promises that were broken.
#[derive(Default)]
struct Ledger {
    /// Critical leaves that have started, and whether each has succeeded.
    charges: Vec<(usize, bool)>,
    in_doubt: Vec<usize>,
    running: u32,
    started: u32,
    broken: Vec<String>,
}

type Shared = Arc<Mutex<Ledger>>;

async fn work(leaf: Leaf, ledger: Shared) -> Result {
    struct Running(Shared);
    impl Drop for Running {
        fn drop(&mut self) {
            self.0.lock().unwrap().running -= 1;
        }
    }

    let is_write = matches!(leaf.kind, Kind::Write | Kind::WriteStream);
    let _running = (leaf.kind == Kind::Method).then(|| Running(Arc::clone(&ledger)));
    {
        let ledger = &mut *ledger.lock().unwrap();
        if ledger.in_doubt.contains(&leaf.id) || ledger.charges.iter().any(|&(id, _)| id == leaf.id)
        {
            ledger.broken.push(format!("{leaf:?} is repeated"));
        }
        if leaf.kind == Kind::Method {
            (ledger.running, ledger.started) = (ledger.running + 1, ledger.started + 1);
            if ledger.running > MAX || ledger.started > RATE {
                ledger.broken.push(format!("{leaf:?} exceeds a limit"));
            }
        } else if !is_write {
            ledger.charges.push((leaf.id, false));
        }
    }
    sleep(Duration::from_millis(leaf.takes)).await;
    let ledger = &mut *ledger.lock().unwrap();
    if leaf.fails {
        ledger.in_doubt.extend(is_write.then_some(leaf.id));
        return Err(Error::Failed);
    }
    ledger.charges.iter_mut().filter(|(id, _)| *id == leaf.id).for_each(|charge| charge.1 = true);
    Ok(())
}

#[circuit_breaker(name = "nesting.payment", critical)]
async fn critical(leaf: Leaf, ledger: Shared) -> Result {
    work(leaf, ledger).await
}

#[circuit_breaker(name = "nesting.payment", stream)]
async fn critical_stream(leaf: Leaf, ledger: Shared) -> Result<impl Stream<Item = Result>> {
    Ok(stream::once(work(leaf, ledger)))
}

#[circuit_breaker(rules = InDoubt)]
async fn write(leaf: Leaf, ledger: Shared) -> Result {
    work(leaf, ledger).await
}

#[circuit_breaker(rules = InDoubt, stream)]
async fn write_stream(leaf: Leaf, ledger: Shared) -> Result<impl Stream<Item = Result>> {
    Ok(stream::once(work(leaf, ledger)))
}

struct Client;

#[retry(attempts = 2, delay = "1ms")]
#[circuit_breaker(window = 4, cooldown = "5ms", probes = 1)]
#[rate_limit(rate = RATE, per = "1h")]
#[bulkhead(name = "nesting.pool", max = MAX)]
impl Client {
    async fn leaf(&self, leaf: Leaf, ledger: Shared) -> Result {
        work(leaf, ledger).await
    }

    async fn around(&self, node: &'static Node, ledger: Shared) -> Result {
        run(node, ledger).await
    }
}

#[retry(name = "nesting.retry", attempts = 2, delay = "1ms", budget = "off")]
async fn retried(node: &'static Node, ledger: Shared) -> Result {
    run(node, ledger).await
}

#[fallback(value = true)]
async fn falls_back(node: &'static Node, ledger: Shared) -> Result<bool> {
    run(node, ledger).await.map(|()| false)
}

#[timeout("10ms")]
async fn timed(node: &'static Node, ledger: Shared) -> Result {
    run(node, ledger).await
}

async fn run_leaf(leaf: Leaf, ledger: Shared) -> Result {
    match leaf.kind {
        Kind::Critical => critical(leaf, ledger).await,
        Kind::CriticalStream => critical_stream(leaf, ledger).await?.try_collect().await,
        Kind::CriticalHandle => {
            registry().circuit_breaker("nesting.payment").unwrap().call(work(leaf, ledger)).await
        }
        Kind::CriticalLayer => {
            let layer =
                ResilienceLayer::builder().circuit_breaker("nesting.payment").build().unwrap();
            let service = layer.layer(service_fn(move |ledger| work(leaf, ledger)));
            service.oneshot(ledger).map(|result| result.map_err(|_| Error::Failed)).boxed().await
        }
        Kind::Write => write(leaf, ledger).await,
        Kind::WriteStream => write_stream(leaf, ledger).await?.try_collect().await,
        Kind::Method => Client.leaf(leaf, ledger).await,
    }
}

async fn run_around(
    wrapper: Wrapper,
    leaves: Range<usize>,
    inner: &'static Node,
    ledger: Shared,
) -> Result {
    let soon = Duration::from_millis(10);
    match wrapper {
        Wrapper::Retry => retried(inner, ledger).await,
        Wrapper::RetryHandle => {
            registry()
                .retry("nesting.retry")
                .unwrap()
                .call(|| run(inner, Arc::clone(&ledger)))
                .await
        }
        Wrapper::Fallback => {
            if falls_back(inner, Arc::clone(&ledger)).await? {
                let ledger = &mut *ledger.lock().unwrap();
                let covered =
                    ledger.charges.iter().filter(|(id, is_paid)| leaves.contains(id) && !is_paid);
                ledger.broken.extend(covered.map(|(id, _)| format!("leaf {id} is covered")));
            }
            Ok(())
        }
        Wrapper::Timeout => timed(inner, ledger).await,
        Wrapper::Deadline => deadline::within(soon, run(inner, ledger)).await?,
        Wrapper::Cancel => {
            tokio::time::timeout(soon, run(inner, ledger)).await.map_err(|_| Error::Failed)?
        }
        Wrapper::Method => Client.around(inner, ledger).await,
        Wrapper::Carry => {
            // The set aborts the task if its caller is dropped.
            let mut task = JoinSet::from_iter([context::carry(run(inner, ledger))]);
            task.join_next().await.unwrap().unwrap()
        }
    }
}

fn run(node: &'static Node, ledger: Shared) -> BoxFuture<'static, Result> {
    Box::pin(async move {
        match node {
            Node::Leaf(leaf) => run_leaf(*leaf, ledger).await,
            Node::Around(wrapper, leaves, inner) => {
                run_around(*wrapper, leaves.clone(), inner, ledger).await
            }
            Node::Join(nodes) => join_all(nodes.iter().map(|node| run(node, Arc::clone(&ledger))))
                .await
                .into_iter()
                .collect(),
            Node::Then(nodes) => {
                run(&nodes[0], Arc::clone(&ledger)).await?;
                run(&nodes[1], ledger).await
            }
        }
    })
}

#[test]
fn no_critical_failure_is_covered_nothing_in_doubt_is_repeated_and_no_limit_is_exceeded() {
    for_each_case(async |case| {
        let root: &'static Node = Box::leak(tree(case, 7, &mut 0).into());
        case.note(root);
        let ledger = Shared::default();
        let in_time =
            tokio::time::timeout(Duration::from_secs(600), run(root, Arc::clone(&ledger)));
        assert!(in_time.await.is_ok(), "it has deadlocked");
        pass(100).await;

        assert_eq!(ledger.lock().unwrap().broken, [""; 0]);
        let pool = registry().bulkhead("nesting.pool").unwrap().snapshot();
        assert_eq!((pool.in_flight, pool.queued), (0, 0));
    });
}
