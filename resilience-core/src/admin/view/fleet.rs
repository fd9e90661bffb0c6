//! The fleet as a whole: its lines in the banner, and its replicas.

use serde::Serialize;

use super::banner::Line;
use crate::admin::access::Access;
use crate::admin::roster::Sighting;
use crate::admin::status_text::Text;
use crate::admin::status_text::words::{exact, plural};

const MOST_SHOWN: usize = 24;

#[derive(Serialize)]
pub(super) struct Panel {
    summary: Text,
    /// Only with the token.
    server: Option<String>,
    warning: Option<String>,
    /// This one, and then the silent ones, come first.
    replicas: Vec<ReplicaRow>,
    more: Option<String>,
}

#[derive(Serialize)]
struct ReplicaRow {
    name: String,
    is_self: bool,
    is_silent: bool,
}

pub(super) fn lines(fleet: &Sighting, access: Access, has_token: bool) -> Vec<Line> {
    let status = &fleet.status;
    let mut lines = Vec::new();
    if status.problem.is_some() {
        let (label, consequence) = if !status.is_connected {
            (
                "Cut off from the fleet",
                "this replica goes on alone, with its fraction of each shared rate",
            )
        } else if fleet.replicas.is_none() {
            ("Fleet not listed", "the other replicas cannot be shown")
        } else {
            ("Fleet problem", "not everything is shared")
        };
        let hint = if has_token && access == Access::Reader {
            ". Unlock the page to see why."
        } else {
            ""
        };
        let cause = access.reveal(status.problem.clone());
        lines.push(Line::of_fleet(label, &format!("{consequence}{hint}"), cause));
    }
    if status.is_connected && status.silent > 0 {
        let label = format!("{} silent", plural(status.silent.into(), "replica"));
        lines.push(Line::of_fleet(
            &label,
            "a replica that is cut off spends its fraction of each shared rate on top of the rate",
            None,
        ));
    }
    lines
}

pub(super) fn panel(fleet: &Sighting, access: Access) -> Panel {
    let status = &fleet.status;
    let (size, mut replicas) = match &fleet.replicas {
        Some(all) => {
            let entries = all.iter().map(|it| ReplicaRow {
                name: it.name.clone(),
                is_self: it.is_self,
                is_silent: it.is_silent,
            });
            (plural(all.len() as u64, "replica"), entries.collect())
        }
        None => {
            let own = ReplicaRow { name: status.replica.clone(), is_self: true, is_silent: false };
            (format!("{} as last known", plural(status.replicas.into(), "replica")), vec![own])
        }
    };
    replicas.sort_by_key(|entry| (!entry.is_self, !entry.is_silent));
    let more = replicas.len().saturating_sub(MOST_SHOWN);
    replicas.truncate(MOST_SHOWN);
    Panel {
        summary: Text::from("Fleet ").quote(&status.name).words(format!(": {size}")),
        server: access.reveal(Some(status.server.clone())),
        warning: access.reveal(status.warning.clone()),
        replicas,
        more: (more > 0).then(|| format!("and {} more", exact(more as u64))),
    }
}
