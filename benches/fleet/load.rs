//! The server's load under 200 replicas with 100 names. Each is a registry with its own connection, and
//! all run on one thread of this process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use resilience_core::{CircuitBreaker, Fleet, RateLimit, Registry, State, registry, testing};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::server::Server;

const REPLICAS: usize = 200;
const NAMES: usize = 100;
const RATE: u32 = 1000;
const SECOND: Duration = Duration::from_secs(1);

struct Case {
    name: &'static str,
    /// So many breakers get one failing call a second on every replica.
    failing: usize,
    /// So many rates are asked for one and a half times their quota, each by so many replicas.
    busy: (usize, usize),
}

const CASES: [Case; 6] = [
    Case { name: "Idle, or healthy", failing: 0, busy: (0, 0) },
    Case { name: "One breaker in an outage", failing: 1, busy: (0, 0) },
    Case { name: "All breakers in an outage", failing: NAMES, busy: (0, 0) },
    Case { name: "One busy rate, on all replicas", failing: 0, busy: (1, REPLICAS) },
    Case { name: "One busy rate, on 50 replicas", failing: 0, busy: (1, 50) },
    Case { name: "20 busy rates, each on 10 replicas", failing: 0, busy: (20, 10) },
];

struct Replica {
    registry: Registry,
    breakers: Vec<CircuitBreaker>,
    rates: Vec<RateLimit>,
}

impl Replica {
    async fn join(url: &str) -> Self {
        let isolation = testing::isolate();
        let names = || (0..NAMES).map(|number| format!("dependency-{number}"));
        let breaker = |name: String| CircuitBreaker::builder(&name).shared(true).register();
        let rate = |name: String| RateLimit::builder(&name).rate(RATE).shared(true).register();
        let replica = Self {
            registry: registry(),
            breakers: names().map(breaker).map(Result::unwrap).collect(),
            rates: names().map(rate).map(Result::unwrap).collect(),
        };
        drop(isolation);
        replica.registry.join(Fleet::new(url, "shop").unwrap()).await;
        replica
    }
}

/// The server's own counters.
struct Meter(Instant, [f64; 3]);

impl Meter {
    fn read(server: &Server) -> Self {
        let info: String = server.get(&["INFO"]);
        let of = |name: &str| -> f64 {
            let value = info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
            value.unwrap().parse().unwrap()
        };
        let bytes = of("total_net_input_bytes") + of("total_net_output_bytes");
        let cpu = of("used_cpu_sys") + of("used_cpu_user");
        let scripts = server.commands().get("evalsha").copied().unwrap_or(0) as f64;
        Self(Instant::now(), [scripts, bytes, cpu])
    }

    fn print_since(&self, before: &Self, case: &str, result: &str) {
        let seconds = (self.0 - before.0).as_secs_f64();
        let [scripts, bytes, cpu] = [0, 1, 2].map(|it| (self.1[it] - before.1[it]) / seconds);
        println!("| {case} | {scripts:.0} | {:.2} | {:.0}% | {result} |", bytes / 1e6, cpu * 100.0);
    }
}

/// Calls it so often, from a random moment within `spread` on. If all began at once, a rate's tokens would come back in
/// bursts, and the gaps between those would hide any that are lost.
fn every(pause: Duration, spread: Duration, call: impl Fn() + Send + 'static) {
    tokio::spawn(async move {
        sleep(spread.mul_f64(fastrand::f64())).await;
        let mut ticks = interval(pause);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            ticks.tick().await;
            call();
        }
    });
}

async fn play(Case { name, failing, busy: (rates, users) }: Case, server: &Server) {
    let mut replicas = Vec::new();
    for _ in 0..REPLICAS {
        replicas.push(Replica::join(&server.url()).await);
    }
    sleep(2 * SECOND).await;

    let (failures, turns) = (Arc::<AtomicUsize>::default(), Arc::<AtomicU64>::default());
    for replica in &replicas {
        let (breakers, failures) = (replica.breakers[..failing].to_vec(), Arc::clone(&failures));
        every(SECOND, SECOND, move || {
            for permit in breakers.iter().filter_map(|breaker| breaker.try_acquire().ok()) {
                failures.fetch_add(1, Relaxed);
                permit.failure();
            }
        });
    }
    for user in 0..rates * users {
        let (rate, turns) =
            (replicas[user % REPLICAS].rates[user / users].clone(), Arc::clone(&turns));
        every(SECOND.mul_f64(users as f64 / 1.5) / RATE, 3 * SECOND, move || {
            let (rate, turns) = (rate.clone(), Arc::clone(&turns));
            tokio::spawn(
                async move { turns.fetch_add(rate.acquire().await.is_ok().into(), Relaxed) },
            );
        });
    }

    if failing > 0 {
        let start = Meter::read(server);
        let is_closed = |breaker: &CircuitBreaker| breaker.state() == State::Closed;
        while replicas.iter().any(|replica| replica.breakers[..failing].iter().any(is_closed)) {
            sleep(SECOND / 10).await;
        }
        let result = format!("all open after {:.1?}", start.0.elapsed());
        Meter::read(server).print_since(&start, &format!("{name}, until they open"), &result);
    }
    sleep(5 * SECOND).await;
    let before = Meter::read(server);
    failures.store(0, Relaxed);
    turns.store(0, Relaxed);
    sleep(10 * SECOND).await;

    let each_second = |count: f64| count / before.0.elapsed().as_secs_f64();
    let is_connected = |it: &&Replica| it.registry.fleet().unwrap().status().is_connected;
    let mut result = format!("{} connected", replicas.iter().filter(is_connected).count());
    if failing > 0 {
        let probes = each_second(failures.load(Relaxed) as f64) / failing as f64;
        result += &format!(", {probes:.1} probes a second for each");
    }
    if rates > 0 {
        let used = each_second(turns.load(Relaxed) as f64) / rates as f64 / f64::from(RATE);
        result += &format!(", {:.1}% of the rate used", used * 100.0);
    }
    Meter::read(server).print_since(&before, name, &result);
}

pub fn print(filter: &str) {
    println!("| {REPLICAS} replicas | Scripts a second | MB a second | Server's CPU | Result |");
    println!("|---|--:|--:|--:|---|");
    for case in CASES.into_iter().filter(|case| case.name.contains(filter)) {
        let server = Server::start();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(play(case, &server));
    }
}
