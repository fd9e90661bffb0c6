//! Times contenders in interleaved rounds, and prints one row of the table.

use std::hint::black_box;
use std::pin::pin;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use crate::dependency::REACHED_THE_DEAD;

const ROUNDS: usize = 31;
const ROUND: Duration = Duration::from_millis(10);

/// Makes the given number of calls on this thread, and counts those that returned `Ok`.
pub type Calls = Box<dyn Fn(u64) -> u64 + Sync>;

/// Calls a function with 0, 1, 2 and so on. `per_thread` makes it, once for each thread and round.
pub fn calls_with<Call, F>(per_thread: impl Fn() -> Call + Sync + 'static) -> Calls
where
    Call: FnMut(u64) -> F,
    F: Future<Output: IsOk>,
{
    Box::new(move |count| {
        let mut call = per_thread();
        finish(async {
            let mut oks = 0;
            for n in 0..count {
                oks += u64::from(call(n).await.is_ok());
            }
            oks
        })
    })
}

pub fn calls<F: Future<Output: IsOk>>(call: impl Fn(u64) -> F + Copy + Sync + 'static) -> Calls {
    calls_with(move || call)
}

pub trait IsOk {
    fn is_ok(&self) -> bool;
}

impl<T, E> IsOk for Result<T, E> {
    fn is_ok(&self) -> bool {
        self.is_ok()
    }
}

/// Polls until ready, on the spot. The future is made to live in memory, as a task does.
pub fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(output) = black_box(future.as_mut()).poll(&mut context) {
            return output;
        }
    }
}

/// One case of the table.
pub struct Row {
    pub case: String,
    pub threads: usize,
    /// The share of calls that must return `Ok`: the proof that all do the same work.
    pub ok_share: f64,
    pub bare: Calls,
    pub ours: Calls,
    pub peers: Vec<(&'static str, Calls)>,
    /// A simpler policy of this library, for a row that has no peers.
    pub simpler: Option<(&'static str, Calls)>,
}

impl Row {
    /// Runs the rows whose names contain `filter`. Those that compare with no other library get their own table.
    pub fn print(rows: &[Self], filter: &str, before_each: impl Fn(&Self)) {
        for (has_peers, columns) in [
            (true, "Ours | Times faster than the best peer | Peers |\n|---|--:|--:|--:|---|"),
            (false, "Time | Compared with | Its time |\n|---|--:|--:|---|--:|"),
        ] {
            let chosen =
                |row: &&Self| row.peers.is_empty() != has_peers && row.case.contains(filter);
            for (index, row) in rows.iter().filter(chosen).enumerate() {
                if index == 0 {
                    println!("\n| Case | Bare call | {columns}");
                }
                before_each(row);
                println!("{}", row.run());
            }
        }
    }

    fn run(&self) -> String {
        let peers = self.peers.iter().chain(&self.simpler).map(|(_, calls)| calls);
        let contenders: Vec<_> = [&self.bare, &self.ours].into_iter().chain(peers).collect();
        contenders[1..].iter().for_each(|calls| self.trip(calls));
        let reached = REACHED_THE_DEAD.load(Relaxed);
        let counts: Vec<_> = contenders.iter().map(|calls| self.calls_a_round(calls)).collect();

        let mut samples = vec![Vec::new(); contenders.len()];
        for _ in 0..ROUNDS {
            for (index, calls) in contenders.iter().enumerate() {
                let (nanos, ok_share) = self.time(calls, counts[index]);
                let is_bare = index == 0;
                assert!(
                    is_bare || (ok_share - self.ok_share).abs() < 0.002,
                    "{}: contender {index} gave {ok_share}",
                    self.case
                );
                samples[index].push(nanos);
            }
        }
        assert_eq!(REACHED_THE_DEAD.load(Relaxed), reached, "{}: a breaker is not open", self.case);
        let medians: Vec<_> = samples.into_iter().map(median).collect();

        let mut peers: Vec<_> =
            self.peers.iter().map(|(name, _)| name).zip(&medians[2..]).collect();
        peers.sort_by(|a, b| a.1.total_cmp(b.1));
        let rest = match (peers.first(), &self.simpler) {
            (Some((_, best)), _) => {
                let all: Vec<_> =
                    peers.iter().map(|(name, nanos)| format!("{name} {nanos:.1}")).collect();
                format!("**{:.2}** | {}", *best / medians[1], all.join(", "))
            }
            (None, Some((name, _))) => format!("{name} | {:.1}", medians[2]),
            (None, None) => "– | –".into(),
        };
        format!("| {} | {:.1} | {:.1} | {rest} |", self.case, medians[0], medians[1])
    }

    /// Calls until a dead dependency is left alone. Failsafe opens only when its window has passed.
    fn trip(&self, calls: &Calls) {
        let began = Instant::now();
        loop {
            let reached = REACHED_THE_DEAD.load(Relaxed);
            self.time(calls, 1000);
            if REACHED_THE_DEAD.load(Relaxed) == reached {
                return;
            }
            assert!(began.elapsed().as_secs() < 60, "{}: a breaker does not open", self.case);
        }
    }

    /// Also warms up: it fills windows and caches. Every round visits all keys of the largest row.
    fn calls_a_round(&self, calls: &Calls) -> u64 {
        const MINIMUM: u64 = 100_000;
        self.time(calls, MINIMUM);
        MINIMUM.max((ROUND.as_nanos() as f64 / self.time(calls, MINIMUM).0) as u64)
    }

    /// Nanoseconds a call on each thread, and the share of calls that returned `Ok`.
    fn time(&self, calls: &Calls, count: u64) -> (f64, f64) {
        let (runtime, start) = (Handle::current(), Barrier::new(self.threads));
        let on_one_thread = || {
            let _runtime = runtime.enter();
            start.wait();
            let began = Instant::now();
            let oks = calls(count);
            (began.elapsed(), oks)
        };
        let (elapsed, oks) = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(on_one_thread)).collect();
            let results = threads.into_iter().map(|thread| thread.join().unwrap());
            results.fold((Duration::ZERO, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
        });
        let total = (count * self.threads as u64) as f64;
        (elapsed.as_nanos() as f64 / total, oks as f64 / total)
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
