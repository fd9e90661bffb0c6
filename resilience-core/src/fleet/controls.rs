//! The controls that reach the whole fleet.
//!
//! A replica keeps the latest order that it has seen for each breaker. It sends them all whenever it reads
//! the server's, so a server that has lost some gets them back.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::error::FleetError;
use super::member::{Member, PATIENCE};
use super::time::Time;
use super::{record, script};
use crate::policy::circuit_breaker::Order;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::state::Mode;
use crate::registry::Registry;
use crate::util::sync::Mutex;

/// An order keeps so many earlier ones.
const MOST_EARLIER: usize = 16;

/// A control or a reset. The later one is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct FleetOrder {
    at: Time,
    replica: String,
    /// `None` for a reset.
    mode: Option<StoredMode>,
    who: Option<String>,
    why: Option<String>,
    until: Option<Time>,
    /// The orders that outlast this one, oldest first. The last of them applies again when this one ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Self>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredMode {
    Auto,
    ForcedOpen,
    Disabled,
    MetricsOnly,
}

impl FleetOrder {
    /// It follows the `latest` order, even if that is dated later than `now`.
    fn of(
        control: Option<&Control>,
        signature: &Signature,
        latest: Option<Self>,
        (now, replica): (Time, &str),
    ) -> Self {
        let at = latest.as_ref().map_or(now, |it| now.max(it.at + Duration::from_millis(1)));
        let until = control.and_then(Control::duration).map(|duration| at + duration);
        let outlasts =
            |it: &Self| until.is_some_and(|until| it.until.is_none_or(|own| own > until));
        let earlier = latest.into_iter().flat_map(Self::with_earlier).filter(outlasts);
        Self {
            at,
            replica: replica.into(),
            mode: control.map(|control| match control.mode() {
                Mode::Auto => StoredMode::Auto,
                Mode::ForcedOpen => StoredMode::ForcedOpen,
                Mode::Disabled => StoredMode::Disabled,
                Mode::MetricsOnly => StoredMode::MetricsOnly,
            }),
            who: control.map_or(signature.who(), Control::who).map(Into::into),
            why: control.map_or(signature.why(), Control::why).map(Into::into),
            until,
            earlier: earlier.take(MOST_EARLIER).collect(),
        }
    }

    fn with_earlier(mut self) -> impl Iterator<Item = Self> {
        std::mem::take(&mut self.earlier).into_iter().chain([self])
    }

    fn for_breaker(&self, now: Time) -> Order {
        let [who, why] = [&self.who, &self.why].map(|text| text.as_deref().unwrap_or_default());
        let control = self.mode.map(|mode| {
            let control = Control::new(match mode {
                StoredMode::Auto => Mode::Auto,
                StoredMode::ForcedOpen => Mode::ForcedOpen,
                StoredMode::Disabled => Mode::Disabled,
                StoredMode::MetricsOnly => Mode::MetricsOnly,
            });
            let control = control.by(who).because(why);
            self.until.into_iter().fold(control, |control, until| control.lasting(until - self.at))
        });
        let order = Order::of_fleet(control, now - self.at);
        if who.is_empty() { order } else { order.signed(Signature::default().by(who).because(why)) }
    }
}

struct Known {
    order: FleetOrder,
    /// The latest order that the breaker has had. There is none while this replica has no such breaker.
    applied: Option<FleetOrder>,
}

pub(super) struct Controls {
    /// `None` until it has read the controls of format 1, with its first exchange.
    known: Mutex<Option<BTreeMap<String, Known>>>,
    /// The server's stamp when it last had them all.
    stamp: Mutex<Option<u64>>,
    joined: Instant,
}

type Fields = BTreeMap<String, Vec<u8>>;

impl Controls {
    pub(super) fn new() -> Self {
        Self { known: Mutex::default(), stamp: Mutex::default(), joined: Instant::now() }
    }

    pub(super) fn is_in_step(&self, stamp: u64) -> bool {
        *self.stamp.lock() == Some(stamp)
    }

    /// Sends the orders that it knows, and learns the server's.
    pub(super) async fn exchange(&self, member: &Member) -> Result<(), FleetError> {
        let orders = self.known.lock().as_ref().map(|known| {
            let orders = known.iter().map(|(name, it)| (name.clone(), record::write(&it.order)));
            orders.collect::<BTreeMap<_, _>>()
        });
        self.send(member, orders.is_none(), &json!({ "orders": orders.unwrap_or_default() })).await
    }

    /// Stores a new order, unless another has come first, and tells whether it did. An exchange must have
    /// come just before.
    pub(super) async fn give(
        &self,
        member: &Member,
        breaker: &str,
        control: Option<&Control>,
        signature: &Signature,
    ) -> Result<bool, FleetError> {
        let latest = || Some(self.known.lock().as_ref()?.get(breaker)?.order.clone());
        let (now, before) = (member.clock().expect("the exchange has set it").now(), latest());
        let follows = before.as_ref().map_or_else(Time::default, |order| order.at);
        let order = FleetOrder::of(control, signature, before, (now, &member.identity.id));
        let orders = json!({ breaker: record::write(&order) });
        let request = json!({ "orders": orders, "follows": follows, "deadline": now + PATIENCE });
        self.send(member, false, &request).await.map_err(FleetError::of_control)?;
        Ok(latest() == Some(order))
    }

    async fn send(
        &self,
        member: &Member,
        imports: bool,
        request: &serde_json::Value,
    ) -> Result<(), FleetError> {
        let (key, old_key) = (member.keys.of("controls"), member.keys.in_format(1, "controls"));
        let keys = [key.clone()].into_iter().chain(imports.then(|| old_key.clone()));
        let ((is_written, mut stored, imported), _): ((bool, Fields, Fields), _) =
            member.run(&script::CONTROLS, keys, request).await?;
        let stamp = stored.remove("stamp").map_or(Ok(0), |stamp| record::read(&key, &stamp))?;

        // In both formats, a field's name ends with that of its breaker.
        let all = [(&key, &stored), (&old_key, &imported)].into_iter().flat_map(|(key, fields)| {
            fields.iter().filter_map(move |(field, value)| {
                let (_, breaker) = field.split_once(':')?;
                Some(record::read(key, value).map(|order: FleetOrder| (breaker, order)))
            })
        });
        let all = all.collect::<Result<Vec<_>, _>>()?;
        let mut known = self.known.lock();
        let known = known.get_or_insert_default();
        for (breaker, order) in all {
            let known = known
                .entry(breaker.into())
                .or_insert_with(|| Known { order: order.clone(), applied: None });
            known.order = order.max(known.order.clone());
        }
        *self.stamp.lock() = (is_written && imported.is_empty()).then_some(stamp);
        Ok(())
    }

    /// Gives each breaker the orders that it has not had.
    pub(super) fn apply(&self, member: &Member, registry: &Registry) {
        let (Some(clock), mut due) = (member.clock(), Vec::new()) else { return };
        for (name, Known { order, applied }) in self.known.lock().iter_mut().flatten() {
            if applied.as_ref() != Some(order)
                && let Some(breaker) = registry.circuit_breaker(name)
            {
                due.push((breaker, applied.replace(order.clone()), order.clone()));
            }
        }
        let (now, joined) = (clock.now(), clock.at(self.joined));
        for (breaker, applied, latest) in due {
            let is_new = |it: &FleetOrder| {
                applied.as_ref().is_none_or(|old| (old.at, &old.replica) < (it.at, &it.replica))
            };
            for order in latest.clone().with_earlier().filter(is_new) {
                // A reset from before this replica joined only lifts; it closes no open breaker.
                let is_news =
                    order.mode.is_some() || order.at >= joined || breaker.core().has_control();
                if is_news && order.until.is_none_or(|until| now < until) {
                    breaker.obey(&order.for_breaker(now));
                }
            }
            // Another thread may have applied a newer one meanwhile, which must have the last word.
            if let Some(known) =
                self.known.lock().as_mut().and_then(|it| it.get_mut(breaker.name()))
            {
                known.applied = Some(latest);
            }
        }
    }
}
