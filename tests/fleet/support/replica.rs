//! A replica with a registry, a thread and a connection of its own. Dropping it is a crash.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use resilience_core::telemetry::PrometheusCollector;
use resilience_core::{
    CircuitBreaker, Config, Control, Fleet, FleetError, Membership, Mode, Registry, State,
    registry, testing,
};
use tokio::runtime::{Builder, Runtime};

use super::service::{self, Outbox, Provider};
use super::{log, until};

pub struct Replica {
    pub fleet: Membership,
    pub registry: Registry,
    pub provider: Arc<Provider>,
    runtime: Runtime,
}

impl Replica {
    pub fn join(url: &str) -> Self {
        Self::with(url, "shop", "")
    }

    pub fn with(url: &str, fleet: &str, settings: &str) -> Self {
        Self::of(Fleet::new(url, fleet).unwrap(), settings)
    }

    pub fn of(fleet: Fleet, settings: &str) -> Self {
        log::start();
        let (isolation, mut builder) = (testing::isolate(), Builder::new_multi_thread());
        let runtime = isolation.extend_to(&mut builder).worker_threads(1).enable_all().build();
        let (runtime, registry) = (runtime.unwrap(), registry());
        registry.configure(Config::from_toml(settings).unwrap()).unwrap();
        let fleet = runtime.block_on(registry.join(fleet));
        Self { fleet, registry, provider: Arc::default(), runtime }
    }

    /// They have all counted each other when this returns.
    pub fn several(url: &str, count: usize) -> Vec<Self> {
        let replicas: Vec<_> = (0..count).map(|_| Self::join(url)).collect();
        until(|| are_together(&replicas));
        replicas
    }

    pub fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.runtime.block_on(self.runtime.spawn(work)).unwrap()
    }

    pub fn breaker(&self, name: &str) -> CircuitBreaker {
        self.registry.circuit_breaker(name).unwrap()
    }

    pub fn is_closed(&self) -> bool {
        self.breaker("payment").state() == State::Closed
    }

    pub fn is_connected(&self) -> bool {
        self.fleet.status().is_connected
    }

    pub fn problem(&self) -> String {
        self.fleet.status().problem.unwrap_or_default()
    }

    pub fn hold(&self, breaker: &str, mode: Mode) -> Result<(), FleetError> {
        self.give(breaker, Control::new(mode))
    }

    pub fn give(&self, breaker: &str, control: Control) -> Result<(), FleetError> {
        self.runtime.block_on(self.fleet.hold(breaker, control))
    }

    pub fn reset(&self, breaker: &str) {
        self.runtime.block_on(self.fleet.reset(breaker)).unwrap();
    }

    pub fn list(&self) -> Result<Vec<resilience_core::Replica>, FleetError> {
        self.runtime.block_on(self.fleet.replicas())
    }

    pub fn leave(&self) {
        self.runtime.block_on(self.fleet.leave());
    }

    pub fn metrics(&self) -> String {
        let (mut metrics, mut page) =
            (prometheus_client::registry::Registry::default(), String::new());
        metrics.register_collector(Box::new(PrometheusCollector::new(self.registry.clone())));
        prometheus_client::encoding::text::encode(&mut page, &metrics).unwrap();
        page
    }

    pub fn charge_times(&self, count: usize) {
        let provider = Arc::clone(&self.provider);
        self.run(async move { (0..count).for_each(|_| service::charge_now(&provider)) });
    }

    pub fn charge_every(&self, pause: Duration) {
        let provider = Arc::clone(&self.provider);
        self.runtime.spawn(async move {
            tokio::time::sleep(pause.mul_f64(fastrand::f64())).await;
            loop {
                service::charge_now(&provider);
                tokio::time::sleep(pause).await;
            }
        });
    }

    pub fn send_sms(&self, each_second: u32, outbox: &Arc<Outbox>) {
        self.runtime.spawn(Arc::clone(outbox).fill(each_second));
    }

    /// Whether the daily quota has room for them.
    pub fn post(&self, letters: u32) -> bool {
        self.run(service::post(letters)).is_ok()
    }
}

pub fn are_together(replicas: &[Replica]) -> bool {
    let mut all = replicas.iter().map(|replica| replica.fleet.status());
    all.all(|it| it.is_connected && it.replicas as usize == replicas.len() && it.silent == 0)
}

pub fn set_down(replicas: &[Replica], is_down: bool) {
    for replica in replicas {
        replica.provider.is_down.store(is_down, Relaxed);
    }
}

pub fn closed(replicas: &[Replica]) -> usize {
    replicas.iter().filter(|replica| replica.is_closed()).count()
}

pub fn total(replicas: &[Replica], count: fn(&Provider) -> &AtomicU64) -> u64 {
    replicas.iter().map(|replica| count(&replica.provider).load(Relaxed)).sum()
}
