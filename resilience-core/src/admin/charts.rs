//! `GET /history`: the recent traffic of each instance, as columns for the charts.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::history::Excerpt;
use super::refusal::Refusal;
use super::shared::AdminState;

#[derive(Deserialize)]
pub(super) struct ChartQuery {
    /// The `last_step` that the client has already.
    #[serde(default)]
    after: usize,
}

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    range: Result<Query<ChartQuery>, QueryRejection>,
) -> Result<Json<Excerpt>, Refusal> {
    let after = range?.after;
    Ok(Json(shared.history.lock().after(after)))
}
