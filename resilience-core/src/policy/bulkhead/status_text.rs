//! What the status page says of a bulkhead.

use std::collections::HashMap;

use super::pool::Pool;
use super::settings::BulkheadSettings;
use super::tenants::Tenant;
use crate::admin::status_text::words::{count, exact, percent, plural};
use crate::admin::status_text::{
    Case, Course, Gauge, HasStatusText, KeyFinding, Level, StatusText, Table,
};
use crate::call::context::Priority::{High, Low, Normal};
use crate::observe::metrics::Metrics;
use crate::policy::KeyedPolicy;
use crate::registry::Instance;

const MOST_TENANTS: usize = 5;

impl HasStatusText for BulkheadSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let [low, normal, high] = [Low, Normal, High].map(|priority| stats.rejected_with(priority));
        vec![stats.rejected, low, normal, high]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let (stats, [refused], gauge) = (case.stats, case.trends(), gauge(case));
        let refusals = refused.told("Refused").into_iter().chain(priorities(case));
        if let Some(limit) = Self::own_limit(case.view()) {
            return StatusText::of_own_limit(&limit, gauge).say_all(refusals);
        }
        let is_full = stats.available == 0;
        // Being full for a moment is a small bulkhead's everyday life, as long as nobody waits.
        let queue = (stats.queued > 0)
            .then(|| format!("{} waiting for a place.", plural(stats.queued, "call")));
        match (refused.course_of_refusals(is_full), queue) {
            (Course::Calm, None) => StatusText::calm(case.minute, gauge),
            (Course::Over, None) => StatusText::new(Level::Past, "Refused", gauge)
                .say_all(refusals)
                .say(refused.ending()),
            (_, queue) => {
                let word = if is_full { "Full" } else { "Refusing" };
                StatusText::new(Level::Strained, word, gauge).say_all(refusals).say_all(queue)
            }
        }
    }

    fn tables(instance: &Instance<Self>) -> Vec<Table> {
        instance.is_fair.then(|| tenants(instance)).into_iter().collect()
    }

    fn key_status_text(_: &Case<'_, Self>, _key: &str, pool: &Self::Core) -> KeyFinding {
        format!("{} in use", count(Self::key_state(pool))).into()
    }
}

/// How the tenants share the bulkhead at this moment, over all its keys.
fn tenants(instance: &Instance<BulkheadSettings>) -> Table {
    let add = |[running, waiting]: [u64; 2], more: [u64; 2]| [running + more[0], waiting + more[1]];
    let mut by_tenant = HashMap::new();
    let pools = instance.read_keys(calls_by_tenant).into_iter().flat_map(|(_, calls)| calls);
    for (tenant, calls) in pools.chain(calls_by_tenant(&instance.main)) {
        by_tenant.entry(tenant).and_modify(|sum| *sum = add(*sum, calls)).or_insert(calls);
    }
    let mut tenants: Vec<_> = by_tenant.into_values().collect();
    tenants.sort_unstable_by(|a, b| b.cmp(a));
    let all_running = tenants.iter().map(|[running, _]| running).sum();
    let row = |label: String, [running, waiting]: [u64; 2]| {
        (label.into(), vec![exact(running), percent(running, all_running), exact(waiting)])
    };
    let others = tenants.split_off(tenants.len().min(MOST_TENANTS));
    let mut rows: Vec<_> =
        (1..).zip(tenants).map(|(rank, it)| row(format!("#{rank}"), it)).collect();
    let label = plural(others.len() as u64, "other");
    rows.extend(others.into_iter().reduce(add).map(|sum| row(label, sum)));
    let note = if rows.is_empty() {
        "No tenant has a call now."
    } else {
        "Busiest first. The bulkhead does not keep tenants' names."
    };
    let columns = vec!["Tenant", "Running", "Share", "Waiting"];
    Table { title: "Tenants now", columns, rows, note: Some(note) }
}

/// Running and waiting calls. A tenant can have several entries.
fn calls_by_tenant(pool: &Pool) -> Vec<(Tenant, [u64; 2])> {
    let state = pool.state.lock();
    let running = pool.slots.tenants().map(|tenant| (tenant, 1)).chain(state.counts.all());
    let waiting = state.queue.line_lengths().map(|(tenant, calls)| (tenant, [0, calls]));
    running.map(|(tenant, calls)| (tenant, [calls, 0])).chain(waiting).collect()
}

/// The priorities of the last minute's refusals, unless all were normal.
fn priorities(case: &Case<'_, BulkheadSettings>) -> Option<String> {
    let [_, low, normal, high] = case.trends().map(|trend| trend.count);
    (low + high > 0).then(|| {
        let [low, normal, high] = [low, normal, high].map(count);
        format!("By priority: {low} low, {normal} normal, {high} high.")
    })
}

fn gauge(case: &Case<'_, BulkheadSettings>) -> Gauge {
    let stats = case.stats;
    let (used, beside) = match (case.keys, stats.queued) {
        (Some(_), _) => (stats.limit.saturating_sub(stats.available), "fullest key".into()),
        (None, 0) => (stats.in_flight, String::new()),
        (None, queued) => (stats.in_flight, format!("{} queued", count(queued))),
    };
    let text = format!("{} of {} in use", count(used), count(stats.limit));
    Gauge::new(used, stats.limit, text, beside)
}
