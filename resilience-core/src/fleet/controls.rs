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
use crate::policy::circuit_breaker;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::state::Mode;
use crate::registry::Registry;
use crate::util::sync::Mutex;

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
    fn of(control: Option<&Control>, at: Time, replica: &str) -> Self {
        Self {
            at,
            replica: replica.into(),
            mode: control.map(|control| match control.mode() {
                Mode::Auto => StoredMode::Auto,
                Mode::ForcedOpen => StoredMode::ForcedOpen,
                Mode::Disabled => StoredMode::Disabled,
                Mode::MetricsOnly => StoredMode::MetricsOnly,
            }),
            who: control.and_then(Control::who).map(Into::into),
            why: control.and_then(Control::why).map(Into::into),
            until: control.and_then(Control::duration).map(|duration| at + duration),
        }
    }

    /// `None` for a reset, and for a control that is over.
    fn control(&self, now: Time) -> Option<Control> {
        let mode = match self.mode.filter(|_| self.until.is_none_or(|until| now < until))? {
            StoredMode::Auto => Mode::Auto,
            StoredMode::ForcedOpen => Mode::ForcedOpen,
            StoredMode::Disabled => Mode::Disabled,
            StoredMode::MetricsOnly => Mode::MetricsOnly,
        };
        let [who, why] = [&self.who, &self.why].map(|text| text.as_deref().unwrap_or_default());
        let control = Control::new(mode).by(who).because(why);
        Some(
            self.until.into_iter().fold(control, |control, until| control.lasting(until - self.at)),
        )
    }
}

struct Known {
    order: FleetOrder,
    /// Not while this replica has no such breaker.
    is_applied: bool,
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

    /// Stores a new order, which follows all that are known. An exchange must have come just before.
    pub(super) async fn give(
        &self,
        member: &Member,
        breaker: &str,
        control: Option<&Control>,
    ) -> Result<(), FleetError> {
        let latest = || Some(self.known.lock().as_ref()?.get(breaker)?.order.clone());
        let now = member.clock().expect("the exchange has set it").now();
        let at = now.max(latest().map_or(now, |order| order.at + Duration::from_millis(1)));
        let order = FleetOrder::of(control, at, &member.identity.id);
        let request =
            json!({ "orders": { breaker: record::write(&order) }, "deadline": now + PATIENCE });
        self.send(member, false, &request).await.map_err(FleetError::of_control)?;
        let is_stored = latest().is_some_and(|stored| stored >= order);
        is_stored.then_some(()).ok_or_else(|| FleetError::new("it reached the server too late"))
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
            if known.get(breaker).is_none_or(|known| known.order < order) {
                known.insert(breaker.into(), Known { order, is_applied: false });
            }
        }
        *self.stamp.lock() = (is_written && imported.is_empty()).then_some(stamp);
        Ok(())
    }

    /// Gives each breaker the order that it has not had.
    pub(super) fn apply(&self, member: &Member, registry: &Registry) {
        let (Some(clock), mut due) = (member.clock(), Vec::new()) else { return };
        for (name, known) in self.known.lock().iter_mut().flatten().filter(|(_, it)| !it.is_applied)
        {
            if let Some(breaker) = registry.circuit_breaker(name) {
                known.is_applied = true;
                due.push((breaker, known.order.clone()));
            }
        }
        let (now, joined) = (clock.now(), clock.at(self.joined));
        for (breaker, order) in due {
            let control = order.control(now);
            // What was over before this replica heard of it only lifts; it closes no open breaker.
            let is_news = control.is_some() || order.mode.is_none() && order.at >= joined;
            if is_news || breaker.core().has_control() {
                breaker.obey(&circuit_breaker::Order::of_fleet(control, now - order.at));
            }
            // Another thread may have applied a newer one meanwhile, which must have the last word.
            if let Some(known) =
                self.known.lock().as_mut().and_then(|it| it.get_mut(breaker.name()))
            {
                known.is_applied &= known.order == order;
            }
        }
    }
}
