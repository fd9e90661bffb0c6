//! `GET /view`: everything that the page shows, already decided and put into words. The page's script
//! only draws it. The form of this JSON is private, and may change.

mod banner;
mod changes;
mod detail;
mod findings;
#[cfg(feature = "fleet")]
mod fleet;
mod listing;
#[cfg(feature = "fleet")]
mod replicas;
mod row;
mod scene;

use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::Serialize;

use super::access::Access;
use super::history::Axis;
use super::refusal::Refusal;
use super::shared::AdminState;
use super::time::{millis, since_epoch};
use crate::admin::status_text::words;
use crate::policy::kind::PolicyKind;

const MOST_CHANGES: usize = 200;

#[derive(Serialize)]
pub(super) struct PageView {
    time_ms: u64,
    /// It tells one process from the next.
    started_ms: u64,
    has_controls: bool,
    banner: banner::Banner,
    #[cfg(feature = "fleet")]
    fleet: Option<fleet::Panel>,
    /// Each with its label.
    policies: Vec<(&'static str, String)>,
    pager: listing::Pager,
    axis: Axis,
    rows: Vec<row::Row>,
    /// Newest first.
    changes: Vec<changes::ChangeRow>,
}

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    access: Access,
    query: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Result<Json<PageView>, Refusal> {
    let wish = listing::Wish::read(query?.0)?;
    #[cfg(feature = "fleet")]
    let sighting = shared.roster.look(&shared.registry).await;
    let snapshot = shared.registry.snapshot();
    let (lately, axis, (started, age)) = {
        let mut history = shared.history.lock();
        (history.lately(&snapshot), history.axis(), history.start())
    };
    let findings = findings::all(&snapshot, &lately);
    let lines = std::iter::empty();
    #[cfg(feature = "fleet")]
    let lines = lines
        .chain(sighting.iter().flat_map(|it| fleet::lines(it, access, shared.token.is_some())));
    let banner = banner::of(&snapshot, &findings, lines.collect(), age);
    let (shown, pager) = wish.choose(findings);
    let scene = scene::Scene {
        shared: &shared,
        access,
        snapshot: &snapshot,
        lately: &lately,
        #[cfg(feature = "fleet")]
        fleet: sighting.as_ref(),
    };
    let label = |kind: PolicyKind| words::capitalized(&words::spaced(kind.as_str()));
    let mut changes = changes::list(&scene, None, MOST_CHANGES);
    changes.extend((changes.len() < MOST_CHANGES).then(|| changes::ChangeRow::of_start(started)));
    Ok(Json(PageView {
        time_ms: millis(since_epoch(SystemTime::now())),
        started_ms: millis(since_epoch(started)),
        has_controls: shared.token.is_some(),
        banner,
        #[cfg(feature = "fleet")]
        fleet: sighting.as_ref().map(|sighting| fleet::panel(sighting, access)),
        policies: PolicyKind::all().map(|kind| (kind.as_str(), label(kind))).collect(),
        pager,
        rows: shown.into_iter().map(|finding| row::of(finding, &scene, &wish, &axis)).collect(),
        axis,
        changes,
    }))
}
