//! The tables of defaults in the docs, and the grammar of the attributes, agree with the code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use resilience_core::{
    EffectiveSetting, SettingValue, Source, bulkhead, circuit_breaker, failover, fallback, hedge,
    rate_limit, registry, retry, timeout,
};
use resilience_grammar::{Policy, duration};

/// Writes only what is required.
#[fallback(value = ())]
#[retry(idempotent)]
#[hedge(idempotent)]
#[circuit_breaker]
#[rate_limit(rate = 7)]
#[bulkhead(max = 7)]
#[timeout("7s")]
#[allow(dead_code, clippy::unused_async, reason = "only its declaration matters")]
async fn bare() -> std::io::Result<()> {
    Ok(())
}

#[failover(over = [()], as = _target)]
#[allow(dead_code, clippy::unused_async, reason = "only its declaration matters")]
async fn bare_failover() -> std::io::Result<()> {
    Ok(())
}

fn settings(policy: Policy) -> BTreeMap<&'static str, EffectiveSetting> {
    let all = registry().snapshot();
    let effective = match policy {
        Policy::Fallback => &all.fallbacks[0].effective,
        Policy::Retry => &all.retries[0].effective,
        Policy::Failover => &all.failovers[0].effective,
        Policy::Hedge => &all.hedges[0].effective,
        Policy::CircuitBreaker => &all.circuit_breakers[0].effective,
        Policy::RateLimit => &all.rate_limits[0].effective,
        Policy::Bulkhead => &all.bulkheads[0].effective,
        Policy::Timeout => &all.timeouts[0].effective,
    };
    effective.iter().map(|setting| (setting.name, *setting)).collect()
}

/// The cells of these columns, from every table of a page that has them all.
fn rows<const N: usize>(page: &str, columns: [&str; N]) -> Vec<[String; N]> {
    let text = std::fs::read_to_string(Path::new("..").join(page)).unwrap();
    let mut found = Vec::new();
    for table in text.split("\n\n") {
        let mut rows = (table.lines().filter(|line| line.starts_with("| ")))
            .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        let heading = rows.next().unwrap_or_default();
        let places = columns.map(|column| heading.iter().position(|cell| *cell == column));
        if places.iter().all(Option::is_some) {
            found.extend(rows.map(|row| places.map(|at| row[at.unwrap()].to_owned())));
        }
    }
    found
}

/// The first word in backticks, without an attribute's brackets.
fn name_in(cell: &str) -> &str {
    let code = cell.split('`').nth(1).unwrap_or_default();
    code.split(' ').next().unwrap_or_default().trim_matches(['#', '[', ']'])
}

/// Checks the value that `cell` begins with; remarks follow a comma. False if `name` is no setting.
fn check(page: &str, policy: Policy, name: &str, cell: &str) -> bool {
    let settings = settings(policy);
    let Some(setting) = settings.get(name) else { return false };
    let said = cell.split(", ").next().unwrap().replace(['`', '"', ','], "");
    let is_true = match (setting.value, settings.get(&*said)) {
        _ if setting.source == Source::Attribute => said == "required",
        (value, Some(other)) => value == other.value,
        (SettingValue::Duration(time), _) => duration(&said) == Some(time),
        (value, _) => said.trim_end_matches(" calls") == value.to_string(),
    };
    assert!(is_true, "{page} gives {cell} for {policy:?}, but the code has {setting:?}");
    true
}

#[test]
fn each_policys_page_has_every_setting_with_its_default() {
    for policy in Policy::ALL {
        let page = format!("docs/{}.md", policy.name());
        let mut listed = BTreeSet::new();
        for [name, default] in rows(&page, ["Setting", "Default"]) {
            assert!(check(&page, policy, name_in(&name), &default), "{name} is no setting");
            listed.insert(name_in(&name).to_owned());
        }
        for name in settings(policy).into_keys() {
            assert!(listed.contains(name), "{page} lacks {name}");
        }
    }
}

#[test]
fn the_comparison_with_resilience4j_has_the_true_defaults() {
    let page = "docs/resilience4j.md";
    let (mut policy, mut checked) = (None, 0);
    for [name, default] in rows(page, ["Here", "Default here"]) {
        policy = Policy::named(name_in(&name)).or(policy);
        checked += usize::from(check(page, policy.unwrap(), name_in(&name), &default));
    }
    assert_ne!(checked, 0, "{page} has no table of defaults");
}

#[test]
fn an_attribute_takes_every_setting_but_mode() {
    for policy in Policy::ALL {
        let in_grammar = policy.parameters().iter().filter(|parameter| parameter.is_setting());
        let in_grammar: BTreeSet<_> = in_grammar.map(|parameter| parameter.name).collect();
        let in_code = settings(policy).into_keys().filter(|&name| name != "mode").collect();
        assert_eq!(in_grammar, in_code, "{policy:?}");
    }
}
