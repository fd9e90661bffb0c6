//! `GET /keys`: lists the keys of one instance, worst first.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Access;
use super::auth::Operator;
use super::json;
use super::refusal::Refusal;
use super::shared::AdminState;
use crate::observe::metrics::{KeyRow, Metrics};
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::Registry;

const MAX_LISTED: usize = 100;

#[derive(Deserialize)]
pub(super) struct KeyQuery {
    policy: String,
    name: String,
    /// Finds a key that is not among the worst.
    #[serde(default)]
    contains: String,
}

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    _: Operator,
    search: Result<Query<KeyQuery>, QueryRejection>,
) -> Result<Json<Value>, Refusal> {
    let Query(KeyQuery { policy, name, contains }) = search?;
    let kind = PolicyKind::named(&policy).ok_or_else(not_a_keyed_policy)?;
    let keys = with_policy!(kind, P => read::<P>(&shared.registry, &name))?;
    let keys = worst_first(keys, &contains);
    let total = keys.len();
    let listed = (keys.into_iter().take(MAX_LISTED))
        .map(|(key, row)| json::record(vec![("key", key.into()), row.fact], Access::Operator));
    Ok(Json(json!({ "total": total, "keys": listed.collect::<Value>() })))
}

pub(super) fn worst_first(
    mut keys: Vec<(String, KeyRow)>,
    contains: &str,
) -> Vec<(String, KeyRow)> {
    keys.retain(|(key, _)| key.contains(contains));
    keys.sort_unstable_by(|a, b| b.1.trouble.cmp(&a.1.trouble).then_with(|| a.0.cmp(&b.0)));
    keys
}

fn read<P: Metrics>(registry: &Registry, name: &str) -> Result<Vec<(String, KeyRow)>, Refusal> {
    let row = P::KEY.ok_or_else(not_a_keyed_policy)?;
    let instance = registry.find::<P>(name).ok_or_else(|| Refusal::unknown(P::KIND, name))?;
    Ok(instance.read_keys(row))
}

fn not_a_keyed_policy() -> Refusal {
    let keyed = PolicyKind::all().filter(|&kind| with_policy!(kind, P => P::KEY.is_some()));
    let keyed: Vec<_> = keyed.map(|kind| format!("`{kind}`")).collect();
    Refusal::bad_request(format!("`policy` must be one of {}", keyed.join(", ")))
}
