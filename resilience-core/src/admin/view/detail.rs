//! Builds the details that the page shows when a row is opened, such as its settings and its keys.

use serde::Serialize;

use super::changes::{self, ChangeRow};
use super::findings::{InstanceFinding, with_case};
use super::scene::Scene;
use crate::admin::access::Access;
use crate::admin::keys::worst_first;
use crate::admin::status_text::{Case, HasStatusText, KeyFinding, Offer, Table, Text, words};
use crate::observe::metrics::{Datum, Fact};
use crate::registry::{InstanceSnapshot, Listed};
use crate::settings::SettingValue;

const MOST_CHANGES: usize = 6;
const MOST_KEYS: usize = 20;

#[derive(Serialize)]
pub(super) struct Detail {
    pub(super) offers: Vec<Offer>,
    /// The replicas by state. Only for a breaker's opened row, in a fleet.
    pub(super) replicas: Vec<Text>,
    settings: Vec<SettingRow>,
    /// Each name with its value.
    counters: Vec<(String, String)>,
    functions: Vec<&'static str>,
    has_keys: bool,
    /// Only for an opened row.
    tables: Vec<Table>,
    /// Only for an opened row, and only with the token.
    keys: Option<KeyList>,
    changes: Vec<ChangeRow>,
}

#[derive(Serialize)]
struct SettingRow {
    name: &'static str,
    value: String,
    source: &'static str,
    /// Why it is not in force, if it is not.
    overruled: Option<&'static str>,
}

#[derive(Serialize)]
struct KeyList {
    worst: Vec<KeyDetail>,
    summary: String,
}

#[derive(Serialize)]
struct KeyDetail {
    key: String,
    #[serde(flatten)]
    finding: KeyFinding,
}

pub(super) fn of<P: Listed + HasStatusText>(
    finding: &InstanceFinding<'_>,
    scene: &Scene<'_>,
    key_search: Option<&str>,
) -> Detail {
    let instance = &P::listed(scene.snapshot)[finding.at];
    let has_keys = instance.keys.is_some() && P::KEY.is_some();
    let opened = key_search.and_then(|_| scene.shared.registry.find::<P>(instance.name));
    let tables =
        opened.into_iter().flat_map(|it| P::tables(&it).into_iter().chain(labelled_keys(instance)));
    let key_search = key_search.filter(|_| has_keys && scene.access == Access::Operator);
    let (offers, keys) = with_case(instance, scene.lately, |case| {
        (P::offers(case), key_search.and_then(|search| keys(case, scene, search)))
    });
    let settings = instance.effective.iter().map(|setting| SettingRow {
        name: setting.name,
        value: match setting.value {
            SettingValue::Number(_) | SettingValue::Duration(_) if setting.is_computed => {
                format!("computed, at most {}", words::setting(setting.value))
            }
            _ if setting.is_computed => words::setting(SettingValue::Computed),
            value => words::setting(value),
        },
        source: words::source(setting.source),
        overruled: (finding.status.overruled.iter())
            .find_map(|&(name, why)| (name == setting.name).then_some(why)),
    });
    Detail {
        offers,
        replicas: Vec::new(),
        settings: settings.collect(),
        counters: facts(instance).into_iter().filter_map(counter).collect(),
        functions: instance.functions.clone(),
        has_keys,
        tables: tables.collect(),
        keys,
        changes: changes::list(scene, Some(finding.instance), MOST_CHANGES),
    }
}

fn labelled_keys<P: HasStatusText>(instance: &InstanceSnapshot<P>) -> Option<Table> {
    let rows = instance.labelled_keys.iter().map(|(key, stats)| {
        let traffic = P::traffic(stats);
        let counts = [traffic.calls, traffic.failed, traffic.intervened];
        (Text::default().quote(key), counts.map(words::exact).into())
    });
    (!instance.labelled_keys.is_empty()).then(|| Table {
        title: "Calls by key",
        columns: vec!["Key", "Calls", "Failed", "Refused"],
        rows: rows.collect(),
        note: Some("Since each key got its label."),
    })
}

fn facts<P: HasStatusText>(instance: &InstanceSnapshot<P>) -> Vec<Fact> {
    let mut facts = P::status(&instance.stats);
    facts.extend(instance.keys.into_iter().flat_map(|keys| {
        let counts = [
            ("keys_tracked", keys.tracked),
            ("keys_evicted", keys.evicted),
            ("keys_overflowed", keys.overflowed),
        ];
        counts.map(|(name, count)| (name, count.into()))
    }));
    facts
}

/// The row has put the other facts into words.
fn counter((name, datum): Fact) -> Option<(String, String)> {
    let Datum::Count(count) = datum else { return None };
    Some((words::spaced(name), words::exact(count)))
}

fn keys<P: HasStatusText>(case: &Case<'_, P>, scene: &Scene<'_>, search: &str) -> Option<KeyList> {
    let instance = scene.shared.registry.find::<P>(case.name)?;
    let found = worst_first(instance.read_keys(P::KEY?), search);
    let summary = match found.len() {
        ..=MOST_KEYS => format!("{}, worst first.", words::plural(found.len() as u64, "key")),
        all => format!("The worst {MOST_KEYS} of {}.", words::exact(all as u64)),
    };
    let worst = found.into_iter().take(MOST_KEYS).filter_map(|(key, _)| {
        let finding =
            instance.read_key(key.as_str(), |core| P::key_status_text(case, &key, core))?;
        Some(KeyDetail { key, finding })
    });
    Some(KeyList { worst: worst.collect(), summary })
}
