//! Random trees of calls inside calls, against a model that passes the news up as return values.

use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use resilience_core::{Unavailable, circuit_breaker, fallback, registry, retry, timeout};
use tokio::time::sleep;

use crate::cases::{Case, for_each_case};

const ATTEMPTS: u32 = 2;

#[derive(Debug)]
enum Node {
    /// Bit `n` of `succeeds` says how its run number `n` ends.
    Leaf {
        id: usize,
        is_critical: bool,
        succeeds: u64,
        takes: u64,
    },
    /// A leaf that does not get to its end.
    Cut {
        id: usize,
        is_critical: bool,
        by: Cut,
    },
    Retry {
        is_idempotent: bool,
        inner: Box<Node>,
    },
    Fallback(Box<Node>),
    /// Both at once. The result is the first's.
    Join(Box<[Node; 2]>),
    /// The second, if the first succeeds.
    Then(Box<[Node; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cut {
    Timeout,
    Select,
    Panic,
}

fn tree(case: &mut Case, depth: u32, leaves: &mut usize) -> Node {
    let shape = if depth == 0 { case.rng.u32(..4) } else { case.rng.u32(2..14) };
    let (id, is_critical, is_idempotent) = (*leaves, case.chance(35), case.chance(50));
    *leaves += 1;
    let mut inner = |case: &mut Case| tree(case, depth - 1, leaves);
    match shape {
        0..3 => {
            Node::Leaf { id, is_critical, succeeds: case.rng.u64(..), takes: case.rng.u64(..3) }
        }
        3 => Node::Cut { id, is_critical, by: case.pick(&[Cut::Timeout, Cut::Select, Cut::Panic]) },
        4..8 => Node::Retry { is_idempotent, inner: inner(case).into() },
        8..10 => Node::Fallback(inner(case).into()),
        10..12 => Node::Join([inner(case), inner(case)].into()),
        _ => Node::Then([inner(case), inner(case)].into()),
    }
}

/// How often each leaf has run.
type Runs = [Cell<u32>];

fn next_run(runs: &Runs, id: usize) -> u32 {
    runs[id].replace(runs[id].get() + 1)
}

#[derive(Clone, Copy, Default)]
struct News {
    /// A critical body has started, or a timeout has fired.
    may_have_acted: bool,
    critical_failed: bool,
}

impl News {
    fn and(self, other: Self) -> Self {
        Self {
            may_have_acted: self.may_have_acted || other.may_have_acted,
            critical_failed: self.critical_failed || other.critical_failed,
        }
    }
}

fn model(node: &Node, runs: &Runs) -> (bool, News) {
    match node {
        &Node::Leaf { id, is_critical, succeeds, .. } => {
            let is_ok = succeeds >> next_run(runs, id) & 1 == 1;
            (is_ok, News { may_have_acted: is_critical, critical_failed: is_critical && !is_ok })
        }
        &Node::Cut { id, is_critical, by } => {
            next_run(runs, id);
            let may_have_acted = is_critical || by == Cut::Timeout;
            (false, News { may_have_acted, critical_failed: is_critical })
        }
        Node::Retry { is_idempotent, inner } => {
            let (is_ok, first) = model(inner, runs);
            if is_ok || (first.may_have_acted && !is_idempotent) {
                return (is_ok, first);
            }
            let (is_ok, second) = model(inner, runs);
            (is_ok, second.and(News { critical_failed: first.critical_failed && !is_ok, ..first }))
        }
        Node::Fallback(inner) => {
            let (is_ok, news) = model(inner, runs);
            (is_ok || !news.critical_failed, news)
        }
        Node::Join(pair) => {
            let [first, second] = pair.each_ref().map(|node| model(node, runs));
            (first.0, first.1.and(second.1))
        }
        Node::Then(pair) => match model(&pair[0], runs) {
            (true, first) => {
                let (is_ok, second) = model(&pair[1], runs);
                (is_ok, first.and(second))
            }
            failed => failed,
        },
    }
}

struct Failed;

impl From<Unavailable> for Failed {
    fn from(_: Unavailable) -> Self {
        Self
    }
}

type Answer = Result<(), Failed>;

#[circuit_breaker(name = "tree", critical)]
async fn critical(body: impl Future<Output = Answer>) -> Answer {
    body.await
}

#[timeout("5ms")]
async fn timed(body: impl Future<Output = Answer>) -> Answer {
    body.await
}

#[retry(attempts = ATTEMPTS, budget = "off")]
async fn retried(node: &Node, runs: &Runs) -> Answer {
    run(node, runs).await
}

#[retry(attempts = ATTEMPTS, budget = "off", idempotent)]
async fn idempotent(node: &Node, runs: &Runs) -> Answer {
    run(node, runs).await
}

#[fallback(value = ())]
async fn covered(node: &Node, runs: &Runs) -> Answer {
    run(node, runs).await
}

async fn leaf(is_critical: bool, body: impl Future<Output = Answer>) -> Answer {
    if is_critical { critical(body).await } else { body.await }
}

async fn cut(is_critical: bool, by: Cut) -> Answer {
    let body = leaf(is_critical, async {
        sleep(Duration::from_millis(if by == Cut::Panic { 1 } else { 1000 })).await;
        // Unlike `panic!`, this prints nothing.
        std::panic::resume_unwind(Box::new(()))
    });
    match by {
        Cut::Timeout => timed(body).await,
        Cut::Select => tokio::select! {
            answer = body => answer,
            () = sleep(Duration::from_millis(2)) => Err(Failed),
        },
        Cut::Panic => AssertUnwindSafe(body).catch_unwind().await.unwrap_or(Err(Failed)),
    }
}

fn run<'a>(node: &'a Node, runs: &'a Runs) -> LocalBoxFuture<'a, Answer> {
    Box::pin(async move {
        match node {
            &Node::Leaf { id, is_critical, succeeds, takes } => {
                let body = async {
                    let is_ok = succeeds >> next_run(runs, id) & 1 == 1;
                    if takes > 0 {
                        sleep(Duration::from_millis(takes)).await;
                    }
                    is_ok.then_some(()).ok_or(Failed)
                };
                leaf(is_critical, body).await
            }
            &Node::Cut { id, is_critical, by } => {
                next_run(runs, id);
                cut(is_critical, by).await
            }
            Node::Retry { is_idempotent: true, inner } => idempotent(inner, runs).await,
            Node::Retry { inner, .. } => retried(inner, runs).await,
            Node::Fallback(inner) => covered(inner, runs).await,
            Node::Join(pair) => tokio::join!(run(&pair[0], runs), run(&pair[1], runs)).0,
            Node::Then(pair) => {
                run(&pair[0], runs).await?;
                run(&pair[1], runs).await
            }
        }
    })
}

#[test]
fn retries_and_fallbacks_hear_exactly_the_calls_inside_them() {
    for_each_case(async |case| {
        registry().circuit_breaker("tree").unwrap().metrics_only();
        for _ in 0..10 {
            let mut leaves = 0;
            let tree = tree(case, 5, &mut leaves);
            case.note(&tree);

            let [real, modelled] = [(); 2].map(|()| vec![Cell::new(0); leaves]);
            let is_ok = run(&tree, &real).await.is_ok();
            assert_eq!((is_ok, &real), (model(&tree, &modelled).0, &modelled));
        }
    });
}
