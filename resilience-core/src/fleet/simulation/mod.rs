//! Whole replicas on paused time, with a network that delays, loses and reorders their exchanges.

mod controls;
mod outages;
mod rates;
mod store;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{Arg, Pipeline};
use store::MemoryStore;
use tokio::time::{Instant, sleep};

use super::server::{PendingReply, Server};
use super::{Fleet, Membership};
use crate::{Registry, registry, testing};

/// The server's clock is nobody else's.
const SERVERS_START: u64 = 1_234_567_890_123;

#[derive(Clone, Copy, Debug)]
struct Network {
    /// The longest way, there or back, in milliseconds.
    delay: u64,
    /// Of a thousand exchanges, those whose request or reply is lost, or arrives seconds late.
    mishaps: u32,
}

const GOOD: Network = Network { delay: 1, mishaps: 0 };
const SLOW: Network = Network { delay: 40, mishaps: 0 };
const FAR: Network = Network { delay: 200, mishaps: 0 };
const BAD: Network = Network { delay: 40, mishaps: 5 };

struct World {
    network: Network,
    store: Mutex<MemoryStore>,
    began: Instant,
}

struct Wire {
    world: Arc<World>,
    is_cut: AtomicBool,
}

impl Server for Wire {
    fn run<'a>(&'a self, pipeline: &'a Pipeline) -> PendingReply<'a> {
        let text = |argument| match argument {
            Arg::Simple(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            _ => unreachable!("nothing scans"),
        };
        let commands: Vec<Vec<_>> =
            pipeline.cmd_iter().map(|it| it.args_iter().map(text).collect()).collect();
        let (world, Network { delay, mishaps }) = (Arc::clone(&self.world), self.world.network);
        let mut ways = [(); 2].map(|()| fastrand::u64(0..=delay));
        if self.is_cut.load(Relaxed) {
            ways[0] = u64::from(u32::MAX);
        } else if fastrand::u32(..1000) < mishaps {
            ways[fastrand::usize(..2)] =
                fastrand::choice([1500, 3000, u64::from(u32::MAX)]).unwrap();
        }
        // A request goes on after its sender has given up.
        let exchange = tokio::spawn(async move {
            sleep(ms(ways[0])).await;
            let values = commands.iter().map(|command| world.run(command)).collect();
            sleep(ms(ways[1])).await;
            values
        });
        Box::pin(async { Ok(exchange.await.unwrap()) })
    }
}

/// One replica, with the handle that it has declared.
struct SimulatedReplica<H> {
    handle: H,
    fleet: Membership,
    wire: Arc<Wire>,
    registry: Registry,
}

impl<H> SimulatedReplica<H> {
    fn set_cut(&self, is_cut: bool) {
        self.wire.is_cut.store(is_cut, Relaxed);
    }
}

impl World {
    fn run(&self, command: &[String]) -> redis::Value {
        self.store.lock().unwrap().run(command, SERVERS_START + self.now())
    }

    /// Milliseconds since the beginning.
    fn now(&self) -> u64 {
        self.began.elapsed().as_millis().try_into().unwrap()
    }

    fn flush(&self) {
        self.store.lock().unwrap().flush();
    }

    /// How often the commands of these names have run; with none, all.
    fn count(&self, names: &[&str]) -> u64 {
        let store = self.store.lock().unwrap();
        let counts = store
            .counts
            .iter()
            .filter(|(name, _)| names.is_empty() || names.contains(&name.as_str()));
        counts.map(|(_, count)| count).sum()
    }

    async fn node<H>(self: &Arc<Self>, declare: impl Fn() -> H) -> SimulatedReplica<H> {
        let isolation = testing::isolate();
        let (handle, registry) = (declare(), registry());
        drop(isolation);
        let wire = Arc::new(Wire { world: Arc::clone(self), is_cut: AtomicBool::new(false) });
        let fleet = Fleet::on("simulated".into(), Arc::clone(&wire) as _, "shop");
        let fleet =
            registry.join(Fleet { id: format!("{:016x}", fastrand::u64(..)), ..fleet }).await;
        SimulatedReplica { handle, fleet, wire, registry }
    }

    /// They have all counted each other when this returns.
    async fn nodes<H>(
        self: &Arc<Self>,
        count: usize,
        declare: impl Fn() -> H,
    ) -> Vec<SimulatedReplica<H>> {
        let mut nodes = Vec::new();
        for _ in 0..count {
            nodes.push(self.node(&declare).await);
            sleep(ms(fastrand::u64(..100))).await;
        }
        sleep(ms(3000)).await;
        nodes
    }
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Plays a story once for each seed, on each network. `CASES` sets the number of seeds.
fn play(networks: &[Network], story: impl AsyncFn(Arc<World>)) {
    let seeds = std::env::var("CASES").map_or(1, |cases| cases.parse().unwrap());
    for (seed, &network) in
        (0..seeds).flat_map(|seed| networks.iter().map(move |network| (seed, network)))
    {
        println!("seed {seed}, {network:?}");
        fastrand::seed(seed);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
            story(Arc::new(World { network, store: Mutex::default(), began: Instant::now() }))
                .await;
        });
    }
}

#[test]
fn an_idle_replica_sends_at_most_ten_commands_a_second_and_only_controls_are_kept_for_good() {
    play(&[GOOD], async |world| {
        let declare = || {
            for name in (0..100).map(|number| number.to_string()) {
                crate::CircuitBreaker::builder(&name).shared(true).register().unwrap();
                crate::RateLimit::builder(&name).rate(9).shared(true).register().unwrap();
            }
        };
        let node = world.nodes(1, declare).await.remove(0);
        node.fleet.reset("1").await.unwrap();
        let before = world.count(&[]);
        sleep(ms(60_000)).await;
        assert!(world.count(&[]) - before <= 600, "{}", world.count(&[]) - before);
        let store = world.store.lock().unwrap();
        let lasting: Vec<_> =
            store.keys().filter(|(_, expires)| !expires).map(|(key, _)| key).collect();
        assert_eq!(lasting, ["resilience:{shop}:1:controls"]);
    });
}
