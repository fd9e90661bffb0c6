//! The state of the whole service. Each concern has a line, so that none hides another.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::findings::InstanceFinding;
use crate::admin::status_text::words::{count, plural, spaced, span};
use crate::admin::status_text::{Concern, Level, Text};
use crate::registry::Snapshot;

const MOST_NAMED: usize = 3;
/// For this long, a calm page may only mean that the service has forgotten an outage.
const YOUNG: Duration = Duration::from_secs(300);

#[derive(Serialize)]
pub(super) struct Banner {
    /// Worst first. The first is the headline.
    lines: Vec<Line>,
    /// For the header and the tab's title.
    summary: String,
    alarms: Vec<Text>,
}

#[derive(Serialize)]
pub(super) struct Line {
    level: Level,
    #[serde(skip)]
    label: String,
    text: Text,
    /// Messages, to show as they are.
    detail: Option<String>,
    /// The same, only with the token.
    secret: Option<String>,
}

impl Line {
    fn plain(level: Level, label: &str) -> Self {
        Self { level, label: label.into(), text: label.into(), detail: None, secret: None }
    }

    fn of_mistakes(level: Level, label: String, consequence: &str, detail: String) -> Self {
        Self {
            level,
            text: format!("{label}: {consequence}").into(),
            label,
            detail: Some(detail),
            secret: None,
        }
    }

    #[cfg(feature = "fleet")]
    pub(super) fn of_fleet(label: &str, consequence: &str, secret: Option<String>) -> Self {
        let text = format!("{label}: {consequence}").into();
        Self { text, secret, ..Self::plain(Level::Strained, label) }
    }
}

/// `lines` are those that concern no instance. `age` is the time since the service started.
pub(super) fn of(
    snapshot: &Snapshot,
    findings: &[InstanceFinding<'_>],
    mut lines: Vec<Line>,
    age: Duration,
) -> Banner {
    lines.extend(mistakes(snapshot));
    lines.extend(concerns(findings).iter().map(|(&concern, sharing)| line(concern, sharing)));
    lines.sort_by_key(|line| line.level);

    let present = lines.iter().filter(|line| line.level < Level::Past);
    let mut summary = present.map(|line| &*line.label).collect::<Vec<_>>().join(" · ");
    if summary.is_empty() {
        let calm = if age < YOUNG { "All is well since the start" } else { "All is well" };
        summary = if lines.is_empty() { calm } else { "All is well now" }.into();
        lines.insert(0, Line::plain(Level::Well, &summary));
    }
    lines.extend((age < YOUNG).then(|| {
        let rest = format!(" ({} ago), so its figures say nothing of the time before.", span(age));
        let text = Text::from("This service started at ").moment(age).words(rest);
        Line { text, ..Line::plain(Level::Idle, "") }
    }));
    Banner { lines, summary, alarms: alarms(findings) }
}

/// They never scroll away, so they must leave room for the page.
fn alarms(findings: &[InstanceFinding<'_>]) -> Vec<Text> {
    let mut all = findings.iter().filter_map(|finding| finding.status.alarm.clone());
    let mut alarms: Vec<_> = all.by_ref().take(MOST_NAMED).collect();
    let more = all.count() as u64;
    alarms.extend((more > 0).then(|| format!("And {} more.", count(more)).into()));
    alarms
}

fn mistakes(snapshot: &Snapshot) -> Vec<Line> {
    let errors = &snapshot.declaration_errors;
    let declarations = (!errors.is_empty()).then(|| {
        let label = plural(errors.len() as u64, "declaration error");
        let consequence = "the functions concerned panic when called";
        Line::of_mistakes(Level::Failing, label, consequence, errors.join("\n"))
    });
    let settings = snapshot.config_error.clone().map(|error| {
        let consequence = "the change has a mistake, so the earlier settings still hold";
        Line::of_mistakes(Level::Strained, "Settings refused".into(), consequence, error)
    });
    let unknown = &snapshot.unknown_names;
    let names = (!unknown.is_empty()).then(|| {
        let label = format!("{} in the settings", plural(unknown.len() as u64, "unknown name"));
        Line::of_mistakes(Level::Held, label, "the rest is applied", unknown.join("\n"))
    });
    [declarations, settings, names].into_iter().flatten().collect()
}

fn concerns<'a, 'b>(
    findings: &'a [InstanceFinding<'b>],
) -> BTreeMap<Concern, Vec<&'a InstanceFinding<'b>>> {
    let mut sharing = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        let (level, raised) = (finding.status.level, &finding.status.concerns);
        let is_told = raised.iter().any(|concern| concern.level <= level);
        for &concern in raised.iter().chain(&general_concern(level).filter(|_| !is_told)) {
            sharing.entry(concern).or_default().push(finding);
        }
    }
    sharing
}

/// For an instance whose policy has no words of its own for its level.
fn general_concern(level: Level) -> Option<Concern> {
    let words = match level {
        Level::Failing => "failing",
        Level::Strained => "under strain",
        Level::Held => "held",
        Level::Past => "had trouble in the last minute",
        Level::Well | Level::Idle => return None,
    };
    Some(Concern { level, of_one: words, of_many: words })
}

fn line(concern: Concern, sharing: &[&InstanceFinding<'_>]) -> Line {
    let words = if sharing.len() == 1 { concern.of_one } else { concern.of_many };
    let label = format!("{} {words}", count(sharing.len() as u64));
    // A general concern mixes policies, which often share a name.
    let is_mixed = general_concern(concern.level) == Some(concern);
    let mut text = Text::from(&label);
    // "and 1 more" would be no shorter than its name.
    let named = if sharing.len() == MOST_NAMED + 1 { sharing.len() } else { MOST_NAMED };
    for (at, finding) in sharing.iter().take(named).enumerate() {
        let (policy, name) = finding.instance;
        text = text.words(if at == 0 { ": " } else { ", " }).quote(name);
        if is_mixed {
            text = text.words(format!(" ({})", spaced(policy.as_str())));
        } else if finding.is_critical {
            text = text.words(" (critical)");
        }
    }
    if sharing.len() > named {
        text = text.words(format!(" and {} more", count((sharing.len() - named) as u64)));
    }
    Line { level: concern.level, label, text, detail: None, secret: None }
}
