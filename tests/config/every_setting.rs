//! Every setting, and each kind of value that it takes, from a file and from a variable.

use resilience_core::{Config, EffectiveSetting, Hedge, Source, registry, testing::isolate};

use crate::environment::with_variables;

/// The policy, its values, and other values of the same settings.
const POLICIES: [(&str, &str, &str); 8] = [
    (
        "circuit_breaker",
        "failure_rate=41 window=45s min_calls=7 slow_call=2s slow_call_rate=81 \
         consecutive_failures=6 cooldown=12s max_cooldown=5m probes=4 probe_lease=21s hang=8s \
         ramp_up=9s mode=metrics_only max_keys=501 key_labels=1 shared=true",
        "window=auto cooldown=auto probe_lease=auto hang=off ramp_up=off mode=auto",
    ),
    (
        "bulkhead",
        "max=22 adaptive=true wait=250ms queue=33 max_keys=502 key_labels=2",
        "adaptive=false",
    ),
    ("rate_limit", "rate=1500 per=1h wait=2s max_keys=503 key_labels=3 shared=true", "wait=0s"),
    (
        "retry",
        "attempts=5 delay=20ms multiplier=1.5 max_delay=4s jitter=0 max_elapsed=9s budget=7",
        "multiplier=3 max_elapsed=off budget=off",
    ),
    ("failover", "max_targets=3", "max_targets=1000"),
    ("hedge", "after=40ms attempts=3 budget=5", "after=auto budget=off"),
    (
        "timeout",
        "after=750ms total=3s idle=10s lifetime=5m",
        "after=off total=off idle=off lifetime=off",
    ),
    ("fallback", "stale=10m capacity=504", "stale=off"),
];

#[resilience_core::failover(name = "quotes", over = [()], as = _target, blocking)]
#[allow(dead_code, reason = "only its declaration matters")]
fn fail_over() -> std::io::Result<()> {
    Ok(())
}

fn name_of(policy: &str) -> &'static str {
    if policy == "fallback" { "config::quote" } else { "quotes" }
}

fn pairs(values: &str) -> impl Iterator<Item = (&str, &str)> {
    values.split(' ').map(|pair| pair.split_once('=').unwrap())
}

fn in_force(policy: &str) -> Vec<EffectiveSetting> {
    let (all, name) = (registry().snapshot(), name_of(policy));
    macro_rules! among {
        ($list:ident) => {
            all.$list.into_iter().find(|found| found.name == name).unwrap().effective
        };
    }
    match policy {
        "circuit_breaker" => among!(circuit_breakers),
        "bulkhead" => among!(bulkheads),
        "rate_limit" => among!(rate_limits),
        "retry" => among!(retries),
        "failover" => among!(failovers),
        "hedge" => among!(hedges),
        "timeout" => among!(timeouts),
        _ => among!(fallbacks),
    }
}

#[track_caller]
fn assert_applies(config: Config, rows: &[(&str, &str)], source: Source) {
    Hedge::builder("quotes").register().unwrap();
    registry().configure(config).unwrap();
    for &(policy, values) in rows {
        let ours = in_force(policy).into_iter().filter(|setting| setting.source == source);
        let spelt: Vec<_> = ours.map(|one| format!("{}={}", one.name, one.value)).collect();
        assert_eq!(spelt.join(" "), values);
    }
}

fn assert_variables_apply(rows: &[(&str, &str)]) {
    let variables = rows.iter().flat_map(|&(policy, values)| {
        let name = name_of(policy).replace("::", "_");
        pairs(values).map(move |(setting, value)| {
            (format!("RESILIENCE__{policy}__{name}__{setting}").to_uppercase(), value)
        })
    });
    with_variables(&variables.collect::<Vec<_>>(), || {
        assert_applies(Config::default().with_env().unwrap(), rows, Source::Environment);
    });
}

fn values() -> [(&'static str, &'static str); 8] {
    POLICIES.map(|(policy, values, _)| (policy, values))
}

fn other_values() -> [(&'static str, &'static str); 8] {
    POLICIES.map(|(policy, _, others)| (policy, others))
}

#[test]
fn no_setting_is_missing_here() {
    let _isolation = isolate();
    Hedge::builder("quotes").register().unwrap();
    for (policy, values) in values() {
        let all: Vec<_> = in_force(policy).iter().map(|setting| setting.name).collect();
        assert_eq!(all, pairs(values).map(|(setting, _)| setting).collect::<Vec<_>>());
    }
}

#[test]
fn a_file_sets_them_all() {
    for rows in [values(), other_values()] {
        let _isolation = isolate();
        let mut lines = Vec::new();
        for (policy, values) in rows {
            lines.push(format!("[{policy}.{:?}]", name_of(policy)));
            lines.extend(pairs(values).map(|(setting, value)| {
                let is_bare = value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
                if is_bare {
                    format!("{setting} = {value}")
                } else {
                    format!("{setting} = {value:?}")
                }
            }));
        }
        assert_applies(Config::from_toml(&lines.join("\n")).unwrap(), &rows, Source::Table);
    }
}

#[test]
fn variables_set_them_all() {
    assert_variables_apply(&values());
}

#[test]
fn variables_set_their_other_kinds_of_value() {
    assert_variables_apply(&other_values());
}
