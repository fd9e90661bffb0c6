//! Builds one instance's row, from its status text and its chart.

use serde::Serialize;

use super::detail::{self, Detail};
use super::findings::InstanceFinding;
use super::listing::Wish;
use super::scene::Scene;
use crate::admin::history::{Axis, Columns};
use crate::admin::status_text::words::{count, plural, spaced};
use crate::admin::status_text::{HasStatusText, StatusText};
use crate::policy::kind::with_policy;
use crate::registry::Listed;

#[derive(Serialize)]
pub(super) struct Row {
    id: String,
    name: &'static str,
    policy: String,
    is_critical: bool,
    #[serde(flatten)]
    status: StatusText,
    has_error: bool,
    /// Only with the token.
    error: Option<String>,
    traffic: TrafficChart,
    detail: Detail,
}

#[derive(Serialize)]
struct TrafficChart {
    summary: String,
    /// The chart's layers above that of all calls.
    legend: Vec<Layer>,
    /// `None` if it has been idle throughout.
    columns: Option<Columns>,
    /// The limit that it has set itself, while that holds.
    own_limit: Option<String>,
}

#[derive(Serialize)]
struct Layer {
    column: &'static str,
    word: &'static str,
    /// `None` if the last minute had none.
    last_minute: Option<String>,
}

pub(super) fn of(finding: InstanceFinding<'_>, scene: &Scene<'_>, wish: &Wish, axis: &Axis) -> Row {
    let (id, (kind, name)) = (finding.id(), finding.instance);
    let key_search = wish.key_search(&id);
    let (traffic, detail) = with_policy!(kind, P => {
        (traffic::<P>(&finding, scene, axis), detail::of::<P>(&finding, scene, key_search))
    });
    #[cfg(feature = "fleet")]
    let (finding, detail) = super::replicas::add_to(finding, detail, scene, key_search.is_some());
    let InstanceFinding { is_critical, mut status, .. } = finding;
    let (has_error, error) = (status.error.is_some(), scene.access.reveal(status.error.take()));
    Row {
        id,
        name,
        policy: spaced(kind.as_str()),
        is_critical,
        status,
        has_error,
        error,
        traffic,
        detail,
    }
}

fn traffic<P: Listed + HasStatusText>(
    finding: &InstanceFinding<'_>,
    scene: &Scene<'_>,
    axis: &Axis,
) -> TrafficChart {
    let minute = scene.lately[&finding.instance].minute;
    let summary = match minute.calls {
        0 if !finding.status.is_counting => "calls are not counted".into(),
        0 => "no calls in the last minute".into(),
        calls => format!("{} in the last minute", plural(calls, "call")),
    };
    let layer = |column, word, calls: u64| Layer {
        column,
        word,
        last_minute: (calls > 0).then(|| format!("{} {word}", count(calls))),
    };
    let legend = vec![
        layer("failed", P::FAILED, minute.failed),
        layer("intervened", P::INTERVENED, minute.intervened),
    ];
    let columns = scene.shared.history.lock().chart(finding.instance, axis);
    let own_limit = P::own_limit(P::listed(scene.snapshot)[finding.at].view())
        .map(|limit| format!("Its own limit: {} at once", plural(limit.calls, "call")));
    TrafficChart { summary, legend, columns, own_limit }
}
