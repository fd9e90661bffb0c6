//! The event stream: once a second, each change by itself and everything else as counts.
//!
//! The changes come from the journal and the counts from the counters. A subscription would make
//! each refusal of an outage pay for the stream, and could push out the outage's cause.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event as Message, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::access::Access;
use super::journal::{ChangeId, Journal, Unsent};
use super::json;
use super::shared::AdminState;
use super::time::{millis, since_epoch};
use super::traffic::InstanceId;
use crate::observe::metrics::Metrics;
use crate::policy::Core;
use crate::policy::kind::{PolicyKind, with_policy};
use crate::registry::Registry;

const BATCH: Duration = Duration::from_secs(1);
/// With no shutdown signal. It is within the 30 seconds that Kubernetes gives a process to stop.
const LIFETIME: Duration = Duration::from_secs(20);
const RECONNECT: Duration = Duration::from_millis(500);

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    access: Access,
    headers: HeaderMap,
) -> impl IntoResponse {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let (registry, journal) = (shared.registry.clone(), Arc::clone(&shared.journal));
    let counted = counts(&registry);
    let last_sent = resumed.unwrap_or_else(|| journal.latest());
    let greeting = Message::default()
        .id(last_sent.to_string())
        .retry(RECONNECT)
        .data(r#"{"type":"connected"}"#);

    let shutdown = shared.shutdown.clone();
    let end = async move {
        match shutdown {
            // An error means that the signal's task is gone, and so the runtime with it.
            Some(mut shutdown) => drop(shutdown.wait_for(|&is_due| is_due).await),
            None => sleep(LIFETIME).await,
        }
    };
    let feed = Feed { access, registry, journal, last_sent, counted };
    let batches = stream::unfold(feed, |mut feed| async {
        sleep(BATCH).await;
        Some((stream::iter(feed.next_batch()), feed))
    });
    let messages = stream::iter([greeting]).chain(batches.take_until(end).flatten());
    let stream = Sse::new(messages.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Or nginx would hold the messages back until its buffer is full.
    ([("x-accel-buffering", "no")], stream)
}

/// One client's place in the events.
struct Feed {
    access: Access,
    registry: Registry,
    journal: Arc<Journal>,
    last_sent: ChangeId,
    counted: EventCounts,
}

impl Feed {
    fn next_batch(&mut self) -> Vec<Message> {
        // Counted first, so that refusals never come before the change that caused them.
        let earlier = std::mem::replace(&mut self.counted, counts(&self.registry));
        let Unsent { changes, missed } = self.journal.take_after(&mut self.last_sent);
        let message = |data: Value| Message::default().data(data.to_string());

        let mut messages = Vec::new();
        messages
            .extend(missed.map(|missed| message(json!({ "type": "lagged", "missed": missed }))));
        for (id, change) in changes {
            messages.push(message(json::change(&change, self.access)).id(id.to_string()));
        }
        let time_ms = millis(since_epoch(SystemTime::now()));
        for (subject @ ((policy, name), kind), total) in &self.counted {
            let count = total.saturating_sub(earlier.get(subject).copied().unwrap_or(0));
            if count > 0 {
                let policy = policy.as_str();
                messages.push(message(json!({
                    "type": kind, "time_ms": time_ms, "policy": policy, "name": name, "count": count
                })));
            }
        }
        messages
    }
}

/// How often each type of event has happened to each instance.
type EventCounts = BTreeMap<(InstanceId, &'static str), u64>;

fn counts(registry: &Registry) -> EventCounts {
    let mut counts = EventCounts::new();
    for kind in PolicyKind::all() {
        with_policy!(kind, P => add_counts::<P>(registry, &mut counts));
    }
    counts
}

fn add_counts<P: Metrics>(registry: &Registry, counts: &mut EventCounts) {
    for instance in registry.all::<P>() {
        // Keys share their name's counters, so none of them need be locked.
        for (kind, count) in P::events(&instance.main.stats(&[])) {
            counts.insert(((P::KIND, instance.name()), kind), count);
        }
    }
}
