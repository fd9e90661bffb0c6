//! Whole replicas on paused time, with a network that delays, loses and reorders their exchanges. The scripts
//! run on a real server, so `.ci/checks/fleet.sh` runs these tests.

mod controls;
mod outages;
mod quotas;
mod rates;
mod redis;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use self::redis::Redis;
use super::member::Member;
use super::script::{self, Call, Pending, Server};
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
    redis: Redis,
    began: Instant,
    /// The server's clock at the beginning.
    start: AtomicU64,
    /// How often it has been asked for tokens.
    exchanges: AtomicU64,
}

struct Wire {
    world: Arc<World>,
    is_cut: AtomicBool,
    /// The next request arrives, and its reply does not.
    loses_reply: AtomicBool,
    /// Added to each way, in milliseconds.
    distance: AtomicU64,
}

impl Server for Wire {
    fn run<'a>(&'a self, call: &'a Call) -> Pending<'a, ::redis::Value> {
        let (world, Network { delay, mishaps }) = (Arc::clone(&self.world), self.world.network);
        let mut ways = [(); 2].map(|()| self.distance.load(Relaxed) + fastrand::u64(0..=delay));
        let is_for_tokens = call.script.hash == script::TAKE.hash;
        if self.is_cut.load(Relaxed) {
            ways[0] = u64::from(u32::MAX);
        } else if is_for_tokens && self.loses_reply.swap(false, Relaxed) {
            ways[1] = u64::from(u32::MAX);
        } else if fastrand::u32(..1000) < mishaps {
            ways[fastrand::usize(..2)] =
                fastrand::choice([1500, 3000, u64::from(u32::MAX)]).unwrap();
        }
        let call = Call { keys: call.keys.clone(), arguments: call.arguments.clone(), ..*call };
        // A request goes on after its sender has given up.
        let exchange = tokio::spawn(async move {
            sleep(ms(ways[0])).await;
            world.exchanges.fetch_add(is_for_tokens.into(), Relaxed);
            let reply = world.redis.run(&call, world.start.load(Relaxed) + world.now());
            sleep(ms(ways[1])).await;
            reply
        });
        Box::pin(async { Ok(exchange.await.unwrap().expect("no script fails")) })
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
    /// Milliseconds since the beginning.
    fn now(&self) -> u64 {
        self.began.elapsed().as_millis().try_into().unwrap()
    }

    fn flush(&self) {
        self.redis.get::<()>(&["FLUSHALL"]);
    }

    fn evict(&self, name: &str) {
        assert!(self.redis.get::<bool>(&["DEL", &format!("resilience:{{shop}}:2:{name}")]));
    }

    /// Moves the server's clock by so many seconds, as a failover can.
    fn skew(&self, seconds: i64) {
        self.start.store(self.start.load(Relaxed).saturating_add_signed(seconds * 1000), Relaxed);
    }

    fn exchanges(&self) -> u64 {
        self.exchanges.load(Relaxed)
    }

    async fn node<H>(self: &Arc<Self>, declare: impl Fn() -> H) -> SimulatedReplica<H> {
        let isolation = testing::isolate();
        let (handle, registry) = (declare(), registry());
        drop(isolation);
        self.join(handle, registry).await
    }

    async fn join<H>(self: &Arc<Self>, handle: H, registry: Registry) -> SimulatedReplica<H> {
        let (is_cut, loses_reply, distance) = Default::default();
        let wire = Arc::new(Wire { world: Arc::clone(self), is_cut, loses_reply, distance });
        let mut identity = Fleet::new("redis://simulated", "shop").unwrap().identity;
        identity.id = format!("{:016x}", fastrand::u64(..));
        let fleet = registry.join_as(Member::new(identity, Arc::clone(&wire) as _, 1)).await;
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
            let (redis, start, exchanges) = (Redis::start(), SERVERS_START.into(), 0.into());
            story(Arc::new(World { network, redis, began: Instant::now(), start, exchanges }))
                .await;
        });
    }
}
