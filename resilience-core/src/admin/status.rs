//! `GET /status`: describes every instance as JSON, for programs to read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::access::Access;
use super::health;
use super::history::Lately;
use super::json;
use super::shared::AdminState;
use super::time::{millis, since_epoch};
use super::traffic::InstanceId;
use crate::observe::metrics::{Metrics, OwnLimit, Traffic};
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::{EffectiveSetting, Listed, Snapshot};
use crate::settings::Source;

#[derive(Serialize)]
pub(super) struct StatusReport {
    status: &'static str,
    time_ms: u64,
    has_controls: bool,
    config_error: Option<String>,
    unknown_names: Vec<String>,
    declaration_errors: Vec<String>,
    instances: Vec<InstanceStatus>,
    recent_changes: Vec<Value>,
    #[cfg(feature = "fleet")]
    #[serde(skip_serializing_if = "Option::is_none")]
    fleet: Option<Value>,
}

#[derive(Serialize)]
struct InstanceStatus {
    policy: &'static str,
    name: &'static str,
    critical: bool,
    stats: Value,
    own_limit: Option<OwnLimit>,
    last_minute: Traffic,
    keys: Option<Value>,
    labelled_keys: Vec<Value>,
    #[serde(serialize_with = "values")]
    settings: Vec<EffectiveSetting>,
    #[serde(serialize_with = "sources")]
    sources: Vec<EffectiveSetting>,
    functions: Vec<&'static str>,
}

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    access: Access,
) -> Json<StatusReport> {
    #[cfg(feature = "fleet")]
    let fleet = shared.roster.look(&shared.registry).await;
    let snapshot = shared.registry.snapshot();
    let recent = shared.history.lock().lately(&snapshot);
    let mut instances = Vec::new();
    for kind in PolicyKind::all() {
        with_policy!(kind, P => instances.extend(describe::<P>(&snapshot, &recent, access)));
    }
    let changes = snapshot.recent_changes.iter().map(|event| json::change(event, access));
    Json(StatusReport {
        status: health::word(&snapshot),
        time_ms: millis(since_epoch(SystemTime::now())),
        has_controls: shared.token.is_some(),
        #[cfg(feature = "fleet")]
        fleet: fleet.map(|fleet| fleet.json(&snapshot, access)),
        config_error: snapshot.config_error,
        unknown_names: snapshot.unknown_names,
        declaration_errors: snapshot.declaration_errors,
        instances,
        recent_changes: changes.collect(),
    })
}

fn describe<P: Listed + Metrics>(
    snapshot: &Snapshot,
    lately: &HashMap<InstanceId, Lately>,
    access: Access,
) -> impl Iterator<Item = InstanceStatus> {
    P::listed(snapshot).iter().map(move |instance| InstanceStatus {
        policy: P::KIND.as_str(),
        name: instance.name,
        critical: instance.critical,
        stats: json::record(P::status(&instance.stats), access),
        own_limit: P::own_limit(instance.view()),
        last_minute: lately[&(P::KIND, instance.name)].minute,
        keys: instance.keys.map(|keys| {
            json!({ "tracked": keys.tracked, "evicted": keys.evicted, "overflowed": keys.overflowed })
        }),
        labelled_keys: (instance.labelled_keys.iter())
            .map(|(key, stats)| json!({ "key": key, "stats": json::record(P::status(stats), access) }))
            .collect(),
        settings: instance.effective.clone(),
        sources: instance.effective.clone(),
        functions: instance.functions.clone(),
    })
}

fn values<S: Serializer>(settings: &[EffectiveSetting], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(settings.iter().map(|setting| (setting.name, json::setting(setting.value))))
}

/// Built-in defaults are left out: they are most settings, and the page asks every two seconds.
fn sources<S: Serializer>(settings: &[EffectiveSetting], out: S) -> Result<S::Ok, S::Error> {
    let chosen = settings.iter().filter(|setting| setting.source != Source::BuiltIn);
    out.collect_map(chosen.map(|setting| (setting.name, setting.source.as_str())))
}
