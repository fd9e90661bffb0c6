//! Every metric: those of each policy, and those about the whole registry.

use std::sync::LazyLock;

use crate::observe::metrics::{self, Metric, MetricSample, Metrics, Traffic, Values, by, one};
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::{KeyStats, Listed, Registry, Snapshot};

/// What one collection reads.
pub(super) struct Scrape {
    snapshot: Snapshot,
    #[cfg(feature = "fleet")]
    fleet: Option<crate::FleetStatus>,
}

impl Scrape {
    pub(super) fn of(registry: &Registry) -> Self {
        Self {
            snapshot: registry.snapshot(),
            #[cfg(feature = "fleet")]
            fleet: registry.fleet().map(|fleet| fleet.status()),
        }
    }
}

/// A metric over all instances.
pub(super) struct Family {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) samples: Samples,
}

pub(super) enum Samples {
    Counter(ReadAll<u64>),
    Gauge(ReadAll<u64>),
    FloatGauge(ReadAll<f64>),
}

pub(super) type ReadAll<T> = Box<dyn Fn(&Scrape) -> Vec<MetricSample<T>> + Send + Sync>;

pub(super) static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let mut families = Vec::new();
    for kind in PolicyKind::all() {
        with_policy!(kind, P => families.extend(P::METRICS.iter().map(Family::of)));
    }
    families.extend([
        Family {
            name: "resilience_keys_tracked",
            help: "Keys that have a state of their own.",
            samples: Samples::Gauge(of_keys(|keys| keys.tracked)),
        },
        Family {
            name: "resilience_keys_evicted",
            help: "Keys that were forgotten to make room.",
            samples: Samples::Counter(of_keys(|keys| keys.evicted)),
        },
        Family {
            name: "resilience_keys_overflowed_calls",
            help: "Calls whose key found no room, because no other could be evicted.",
            samples: Samples::Counter(of_keys(|keys| keys.overflowed)),
        },
        Family {
            name: "resilience_key_calls",
            help: "Calls of each key that has a label, by how they ended.",
            samples: Samples::Counter(Box::new(|Scrape { snapshot, .. }| {
                let of_kind = |kind| with_policy!(kind, P => calls_by_key::<P>(snapshot));
                PolicyKind::all().flat_map(of_kind).collect()
            })),
        },
        Family {
            name: "resilience_config_error",
            help: "1 from when configure() or watch() refuses settings until either accepts some.",
            samples: Samples::Gauge(of_registry(|all| all.config_error.is_some().into())),
        },
        Family {
            name: "resilience_config_unknown_names",
            help: "Names that the settings mention and the program does not have, up to 100.",
            samples: Samples::Gauge(of_registry(|all| all.unknown_names.len() as u64)),
        },
        Family {
            name: "resilience_declaration_errors",
            help: "Mistakes in declarations; the functions that they affect panic when called.",
            samples: Samples::Gauge(of_registry(|all| all.declaration_errors.len() as u64)),
        },
    ]);
    #[cfg(feature = "fleet")]
    families.extend([
        Family {
            name: "resilience_fleet_connected",
            help: "1 while this replica is in touch with its fleet, and 0 while it goes on alone.",
            samples: Samples::Gauge(of_fleet(|fleet| fleet.is_connected.into())),
        },
        Family {
            name: "resilience_fleet_replicas",
            help: "Replicas in the fleet as last known, this one and silent ones included.",
            samples: Samples::Gauge(of_fleet(|fleet| fleet.replicas.into())),
        },
    ]);
    families
});

impl Family {
    fn of<P: Listed>(metric: &Metric<P>) -> Self {
        let samples = match metric.values {
            Values::Counter(read) => Samples::Counter(of_instances(read)),
            Values::Gauge(read) => Samples::Gauge(of_instances(read)),
            Values::FloatGauge(read) => Samples::FloatGauge(of_instances(read)),
        };
        Self { name: metric.name, help: metric.help, samples }
    }
}

fn of_registry(read: fn(&Snapshot) -> u64) -> ReadAll<u64> {
    Box::new(move |reading| one(read(&reading.snapshot)))
}

/// No sample outside a fleet.
#[cfg(feature = "fleet")]
fn of_fleet(read: fn(&crate::FleetStatus) -> u64) -> ReadAll<u64> {
    Box::new(move |reading| reading.fleet.as_ref().map(read).map(one).unwrap_or_default())
}

/// The samples of each instance, with its name as their first label.
fn of_instances<P: Listed, T: 'static>(read: metrics::Read<P, T>) -> ReadAll<T> {
    Box::new(move |Scrape { snapshot, .. }| {
        let mut samples = Vec::new();
        for instance in P::listed(snapshot) {
            for mut sample in read(instance.view()) {
                sample.labels.insert(0, ("name", instance.name.into()));
                samples.push(sample);
            }
        }
        samples
    })
}

fn calls_by_key<P: Listed + Metrics>(snapshot: &Snapshot) -> Vec<MetricSample<u64>> {
    let mut samples = Vec::new();
    for instance in P::listed(snapshot) {
        for (key, stats) in &instance.labelled_keys {
            let Traffic { calls, failed, intervened: refused, dropped } = P::traffic(stats);
            let passed = calls - failed - refused - dropped;
            let kinds = [
                ("passed", passed),
                ("failed", failed),
                ("refused", refused),
                ("dropped", dropped),
            ];
            for mut sample in by("kind", kinds) {
                let (name, policy) = (instance.name.into(), P::KIND.as_str().into());
                sample
                    .labels
                    .splice(..0, [("name", name), ("policy", policy), ("key", key.clone().into())]);
                samples.push(sample);
            }
        }
    }
    samples
}

/// One sample for each keyed instance, of any policy.
fn of_keys(read: fn(KeyStats) -> u64) -> ReadAll<u64> {
    Box::new(move |Scrape { snapshot, .. }| {
        let mut samples = Vec::new();
        for kind in PolicyKind::all() {
            with_policy!(kind, P => for instance in P::listed(snapshot) {
                samples.extend(instance.keys.map(|keys| MetricSample {
                    labels: vec![("name", instance.name.into()), ("policy", kind.as_str().into())],
                    value: read(keys),
                }));
            });
        }
        samples
    })
}
