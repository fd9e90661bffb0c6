//! Asks each instance's policy for its status text, and sorts the instances, worst first.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::admin::history::Lately;
use crate::admin::status_text::{Case, HasStatusText, Level, StatusText};
use crate::admin::traffic::InstanceId;
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::{InstanceSnapshot, Listed, Snapshot};
use crate::settings::Source;

/// A breaker may guard a hundred functions.
const MOST_ASIDES: usize = 2;

pub(super) struct InstanceFinding<'a> {
    pub(super) instance: InstanceId,
    /// Its place among its policy's instances in the snapshot.
    pub(super) at: usize,
    pub(super) is_critical: bool,
    pub(super) functions: &'a [&'static str],
    pub(super) status: StatusText,
}

impl InstanceFinding<'_> {
    /// Short enough for a query, whatever the name.
    pub(super) fn id(&self) -> String {
        format!("{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(self.instance))
    }
}

/// The order uses no counter, so rows hold still.
pub(super) fn all<'a>(
    snapshot: &'a Snapshot,
    lately: &HashMap<InstanceId, Lately>,
) -> Vec<InstanceFinding<'a>> {
    let mut findings = Vec::new();
    for kind in PolicyKind::all() {
        with_policy!(kind, P => findings.extend(of_policy::<P>(snapshot, lately)));
    }
    pass_on_asides(&mut findings);
    findings.sort_by_key(|it| (it.status.level.min(Level::Well), !it.is_critical));
    findings
}

fn of_policy<'a, P: Listed + HasStatusText>(
    snapshot: &'a Snapshot,
    lately: &HashMap<InstanceId, Lately>,
) -> impl Iterator<Item = InstanceFinding<'a>> {
    P::listed(snapshot).iter().enumerate().map(|(at, instance)| InstanceFinding {
        instance: (P::KIND, instance.name),
        at,
        is_critical: instance.critical,
        functions: &instance.functions,
        status: with_case(instance, lately, P::status_text),
    })
}

pub(super) fn with_case<P: HasStatusText, R>(
    instance: &InstanceSnapshot<P>,
    lately: &HashMap<InstanceId, Lately>,
    read: impl FnOnce(&Case<'_, P>) -> R,
) -> R {
    let Lately { minute, trends, .. } = &lately[&(P::KIND, instance.name)];
    let source_of = |name: &str| {
        let setting = instance.effective.iter().find(|setting| setting.name == name);
        setting.map_or(Source::BuiltIn, |setting| setting.source)
    };
    read(&Case {
        name: instance.name,
        settings: &instance.settings,
        stats: &instance.stats,
        is_critical: instance.critical,
        keys: instance.keys.map(|keys| keys.tracked),
        labelled_keys: &instance.labelled_keys,
        minute: *minute,
        trends,
        source_of: &source_of,
    })
}

fn pass_on_asides(findings: &mut [InstanceFinding<'_>]) {
    let mut asides = HashMap::new();
    for finding in findings.iter_mut() {
        if let Some(aside) = finding.status.aside.take() {
            asides.extend(finding.functions.iter().map(|&function| (function, aside.clone())));
        }
    }
    // Instances of one name guard one dependency, even from different functions.
    let mut functions = HashMap::<_, BTreeSet<_>>::new();
    for finding in findings.iter() {
        for &function in finding.functions.iter().filter(|it| asides.contains_key(*it)) {
            functions.entry(finding.instance.1).or_default().insert(function);
        }
    }
    for finding in findings.iter_mut().filter(|it| it.status.level == Level::Failing) {
        let helped = functions.get(finding.instance.1).into_iter().flatten().take(MOST_ASIDES);
        finding.status.notes.extend(helped.map(|function| asides[function].clone()));
    }
}
