//! Chooses the rows that the page gets, by the reader's filter. It sends one page of them, however many
//! instances there are.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::findings::InstanceFinding;
use crate::admin::refusal::Refusal;
use crate::admin::status_text::Level;
use crate::admin::status_text::words::{exact, plural, spaced};
use crate::policy::kind::PolicyKind;

const PAGE: usize = 50;

/// What the reader has chosen.
#[derive(Default)]
pub(super) struct Wish {
    /// In lower case. All must be found.
    terms: Vec<String>,
    policy: Option<String>,
    only_trouble: bool,
    page: usize,
    /// The opened rows, each with what its keys are searched for.
    opened: HashMap<String, String>,
}

#[derive(Serialize)]
pub(super) struct Pager {
    summary: String,
    /// Why there is no row, if there is none.
    absence: Option<&'static str>,
    previous: Option<usize>,
    next: Option<usize>,
}

impl Wish {
    pub(super) fn read(query: Vec<(String, String)>) -> Result<Self, Refusal> {
        let mut wish = Self::default();
        for (name, value) in query {
            match &*name {
                "filter" => wish.terms = value.split_whitespace().map(str::to_lowercase).collect(),
                "policy" => wish.policy = Some(value).filter(|policy| !policy.is_empty()),
                "only_trouble" => wish.only_trouble = value == "true",
                "page" => {
                    let not_a_number = |_| Refusal::bad_request("`page` must be a whole number");
                    wish.page = value.parse().map_err(not_a_number)?;
                }
                "open" => {
                    let (id, search) = value.split_once(':').unwrap_or((&value, ""));
                    wish.opened.insert(id.into(), search.into());
                }
                // A proxy may add its own.
                _ => {}
            }
        }
        Ok(wish)
    }

    /// `None` unless the row is opened.
    pub(super) fn key_search(&self, id: &str) -> Option<&str> {
        self.opened.get(id).map(String::as_str)
    }

    pub(super) fn choose<'a>(
        &self,
        mut findings: Vec<InstanceFinding<'a>>,
    ) -> (Vec<InstanceFinding<'a>>, Pager) {
        let passes = self.filter(&mut findings);
        let (all, passing) = (passes.len(), passes.iter().filter(|&&passes| passes).count());
        let last_page = passing.saturating_sub(1) / PAGE;
        let page = self.page.min(last_page);
        let places = page * PAGE..passing.min((page + 1) * PAGE);

        // A row in use stays, even when a control has just moved it off the page.
        let mut place = 0;
        let is_shown = |(finding, passes): &(InstanceFinding<'_>, bool)| {
            let is_on_page = *passes && places.contains(&place);
            place += usize::from(*passes);
            is_on_page || !self.opened.is_empty() && self.opened.contains_key(&finding.id())
        };
        let shown = findings.into_iter().zip(passes).filter(is_shown).map(|(finding, _)| finding);
        let shown: Vec<_> = shown.collect();

        let number = |number: usize| exact(number as u64);
        let mut summary = plural(all as u64, "instance");
        if passing < all {
            summary = format!("{} of {summary}", number(passing));
        }
        if last_page > 0 {
            let (first, last) = (number(places.start + 1), number(places.end));
            summary = format!("{summary}, showing {first} to {last}");
        }
        let absence = shown.is_empty().then_some(match all {
            0 => "The service has no instances yet.",
            _ => "No instance matches the filter.",
        });
        let next = (page < last_page).then_some(page + 1);
        (shown, Pager { summary, absence, previous: page.checked_sub(1), next })
    }

    /// Which of them pass. One that passes only as a neighbour is given a note that says so.
    fn filter(&self, findings: &mut [InstanceFinding<'_>]) -> Vec<bool> {
        let neighbours = self.neighbours(findings);
        let passes = findings.iter_mut().zip(neighbours).map(|(finding, neighbour)| {
            let is_wanted = self.policy.as_ref().is_none_or(|it| it == finding.instance.0.as_str())
                && (!self.only_trouble || finding.status.level < Level::Well);
            let is_match = self.terms.is_empty() || self.is_in(&searchable(finding));
            finding
                .status
                .notes
                .extend(neighbour.filter(|_| is_wanted && !is_match).map(Into::into));
            is_wanted && (is_match || neighbour.is_some())
        });
        passes.collect()
    }

    /// A reader who looks for a dependency by name wants all that protects it. For each instance that
    /// may do so, this gives the reason.
    fn neighbours(&self, findings: &[InstanceFinding<'_>]) -> Vec<Option<&'static str>> {
        let is_named =
            |it: &&InstanceFinding<'_>| !self.terms.is_empty() && self.is_in(it.instance.1);
        let is_troubled = |it: &&InstanceFinding<'_>| it.status.level <= Level::Strained;
        let is_fallback = |it: &&InstanceFinding<'_>| it.instance.0 == PolicyKind::Fallback;
        let named: Vec<_> = findings.iter().filter(is_named).collect();
        let guarded: HashSet<_> = named.iter().flat_map(|it| it.functions).collect();
        let is_outage = named.iter().any(|it| is_troubled(it) && !is_fallback(it));
        // Which function calls which is not known. So a fallback at work is a suspect, unless trouble
        // on its own function explains that.
        let troubled = findings.iter().filter(|it| is_troubled(it) && !is_fallback(it));
        let explained: HashSet<_> = troubled.flat_map(|it| it.functions).collect();
        let reasons = findings.iter().map(|it| {
            let is_on =
                |functions: &HashSet<_>| it.functions.iter().any(|it| functions.contains(it));
            if is_on(&guarded) {
                Some("Shown because it shares a function with a match.")
            } else if is_outage && is_fallback(&it) && is_troubled(&it) && !is_on(&explained) {
                Some("Shown because it is at work, and its function may call a match.")
            } else {
                None
            }
        });
        reasons.collect()
    }

    fn is_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.terms.iter().all(|term| text.contains(term))
    }
}

fn searchable(finding: &InstanceFinding<'_>) -> String {
    let (policy, name) = finding.instance;
    let critical = if finding.is_critical { "critical" } else { "" };
    let functions = finding.functions.join(" ");
    [name, &spaced(policy.as_str()), finding.status.word, critical, &functions].join(" ")
}
