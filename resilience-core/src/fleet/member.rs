//! What a replica knows of its fleet: the connection, the server's clock and the number of replicas.
//!
//! Both background tasks and the public handle share one [`Member`]. Each change is passed on to the policies.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::controls::FleetControls;
use super::error::FleetError;
use super::keys::KeyNames;
use super::options::Fleet;
use super::server::{Batch, Replies};
use super::status::FleetStatus;
use super::time::ClockReading;
use crate::observe::event::Bus;
use crate::policy::link::{Link, Standing};
use crate::util::sync::Mutex;

/// After the server has lost its data, replicas have this long to report what they had spent.
pub(super) const RESETTLING: Duration = Duration::from_secs(1);
/// For this long after a replica has rejoined, those that are missing may be on their way back too.
const RECOUNT: Duration = Duration::from_secs(3);
/// A problem that does not come again is forgotten after this long.
const PROBLEM_LASTS: Duration = Duration::from_secs(15);

pub(super) struct Member {
    pub(super) fleet: Fleet,
    pub(super) keys: KeyNames,
    bus: Arc<Bus>,
    view: Mutex<MemberView>,
    pub(super) controls: Mutex<FleetControls>,
}

#[derive(Clone, Default)]
pub(super) struct MemberView {
    /// `None` before the first exchange.
    pub(super) clock: Option<ClockReading>,
    /// It changes when the server loses its data.
    pub(super) epoch: Option<String>,
    pub(super) replicas: u32,
    pub(super) silent: u32,
    /// It rises whenever the server may lack what this replica has spent.
    pub(super) rejoinings: u64,
    connection: Connection,
    resettled_at: Option<Instant>,
    recounted_at: Option<Instant>,
    problem: Option<(FleetError, Instant)>,
}

#[derive(Clone, Default, PartialEq)]
enum Connection {
    #[default]
    Untried,
    Up,
    Down(FleetError),
    Left,
}

impl MemberView {
    pub(super) fn is_connected(&self) -> bool {
        self.connection == Connection::Up
    }

    pub(super) fn has_left(&self) -> bool {
        self.connection == Connection::Left
    }

    pub(super) fn is_recounting(&self) -> bool {
        matches!(self.connection, Connection::Down(_))
            || self.recounted_at.is_some_and(|end| Instant::now() < end)
    }

    fn is_resettling(&self) -> bool {
        self.resettled_at.is_some_and(|end| Instant::now() < end)
    }
}

impl Member {
    pub(super) fn new(fleet: Fleet, bus: Arc<Bus>) -> Self {
        let view = Mutex::new(MemberView { replicas: fleet.replicas, ..MemberView::default() });
        let keys = KeyNames { fleet: fleet.name.clone() };
        let member = Self {
            fleet,
            keys,
            bus,
            view,
            controls: Mutex::new(FleetControls::new(Instant::now())),
        };
        member.change(|_| ());
        member
    }

    pub(super) fn link(&self) -> &Link {
        &self.bus.link
    }

    pub(super) fn view(&self) -> MemberView {
        self.view.lock().clone()
    }

    pub(super) async fn send(&self, batch: Batch) -> Result<Replies, FleetError> {
        batch.send(&*self.fleet.server).await
    }

    pub(super) fn set_clock(&self, reading: ClockReading) {
        self.view.lock().clock = Some(reading);
    }

    /// Tells whether the server has lost its data.
    pub(super) fn note_epoch(&self, epoch: &str) -> bool {
        self.change(|view| {
            let is_lost = view.epoch.replace(epoch.into()).is_some_and(|known| known != epoch);
            if is_lost {
                view.resettled_at = Some(Instant::now() + RESETTLING);
                view.recounted_at = Some(Instant::now() + RECOUNT);
                view.rejoinings += 1;
            }
            is_lost
        })
    }

    /// The server knows of `all`, and has lately `heard` from some.
    pub(super) fn count_replicas(&self, all: u32, heard: u32) {
        self.change(|view| {
            view.replicas = all.max(if view.is_recounting() { view.replicas } else { 1 });
            view.silent = view.replicas.saturating_sub(heard.max(1));
        });
    }

    /// Notes how an exchange went, and logs a change.
    pub(super) fn note_connection(&self, outcome: Result<(), FleetError>) {
        let connection = outcome.clone().map_or_else(Connection::Down, |()| Connection::Up);
        let before = self.change(|view| {
            view.rejoinings += u64::from(outcome.is_ok() && !view.is_connected());
            if matches!(view.connection, Connection::Down(_)) {
                view.recounted_at = Some(Instant::now() + RECOUNT);
            }
            std::mem::replace(&mut view.connection, connection)
        });
        let (fleet, server) = (&self.fleet.name, &self.fleet.address);
        match (before, outcome) {
            (Connection::Untried | Connection::Down(_), Ok(())) => {
                tracing::info!(target: "resilience", fleet, server, "joined the fleet");
            }
            (Connection::Untried | Connection::Up, Err(error)) => {
                tracing::warn!(target: "resilience", fleet, server, %error, "going on without the fleet");
            }
            _ => {}
        }
    }

    pub(super) fn go_down(&self, why: FleetError) {
        self.change(|view| view.connection = Connection::Down(why));
    }

    /// Notes what keeps one part from being shared, and logs it unless another is known.
    pub(super) fn note_problem(&self, problem: &FleetError) {
        let earlier = self.view.lock().problem.replace((problem.clone(), Instant::now()));
        if earlier.is_none_or(|(_, at)| at.elapsed() >= PROBLEM_LASTS) {
            let fleet = &self.fleet.name;
            tracing::warn!(target: "resilience", fleet, error = %problem, "not all is shared with the fleet");
        }
    }

    /// Shared rates are whole again.
    pub(super) fn leave(&self) {
        self.change(|view| view.connection = Connection::Left);
    }

    pub(super) fn status(&self) -> FleetStatus {
        let view = self.view();
        let problem = match &view.connection {
            Connection::Up => view
                .problem
                .as_ref()
                .filter(|(_, at)| at.elapsed() < PROBLEM_LASTS)
                .map(|(it, _)| it.to_string()),
            Connection::Down(error) => Some(error.to_string()),
            Connection::Untried => Some("the server has not answered yet".into()),
            Connection::Left => Some("this replica has left the fleet".into()),
        };
        FleetStatus {
            name: self.fleet.name.clone(),
            server: self.fleet.address.clone(),
            replica: self.fleet.replica_name.clone(),
            is_connected: view.is_connected(),
            replicas: view.replicas,
            silent: view.silent,
            problem,
        }
    }

    /// Changes the view, and tells the policies. Once it has left, the link may be another's.
    fn change<R>(&self, change: impl FnOnce(&mut MemberView) -> R) -> R {
        let mut view = self.view.lock();
        if view.has_left() {
            return change(&mut view.clone());
        }
        let result = change(&mut view);
        let is_leasing = view.is_connected() && !view.is_resettling();
        let standing = Standing { replicas: view.replicas, is_leasing };
        self.link().set_standing((!view.has_left()).then_some(standing));
        result
    }
}
