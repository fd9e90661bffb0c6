//! What a replica knows of its fleet: the connection, the fleet's clock and the number of replicas.
//!
//! Both background tasks and the public handle share one [`Member`], and run their scripts through it.

use std::sync::Arc;
use std::time::Duration;

use redis::FromRedisValue;
use serde::Serialize;
use tokio::time::{Instant, timeout};

use super::error::FleetError;
use super::keys::KeyNames;
use super::link::Link;
use super::record;
use super::script::{Call, Script, Server};
use super::status::FleetStatus;
use super::time::{FleetClock, Time};
use crate::util::sync::Mutex;

/// How long a script's round trip may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);
/// How long it may take to find the server and to sign in.
const CONNECTING: Duration = Duration::from_secs(5);
/// For this long after a replica has rejoined, those that are missing may be on their way back too.
const RECOUNT: Duration = Duration::from_secs(15);
/// A problem that does not come again is forgotten after this long.
const PROBLEM_LASTS: Duration = Duration::from_secs(15);

/// Who a replica is.
pub(super) struct Identity {
    pub(super) fleet: String,
    /// The server's, without credentials.
    pub(super) address: String,
    /// It is never used again.
    pub(super) id: String,
    pub(super) name: String,
}

pub(super) struct Member {
    pub(super) identity: Identity,
    pub(super) keys: KeyNames,
    pub(super) link: Arc<Link>,
    pub(super) server: Arc<dyn Server>,
    view: Mutex<View>,
}

#[derive(Default)]
struct View {
    clock: Option<FleetClock>,
    /// How the latest exchange went. `None` before the first.
    connection: Option<Result<(), FleetError>>,
    silent: u32,
    rejoined: Option<Instant>,
    problem: Option<(FleetError, Instant)>,
    warning: Option<String>,
}

impl Member {
    pub(super) fn new(identity: Identity, server: Arc<dyn Server>, replicas: u32) -> Self {
        let keys = KeyNames { fleet: identity.fleet.clone() };
        Self { identity, keys, link: Link::new(replicas), server, view: Mutex::default() }
    }

    pub(super) async fn connect(&self) -> Result<(), FleetError> {
        let connected = timeout(CONNECTING, self.server.connect()).await;
        connected.unwrap_or_else(|_| Err(FleetError::new("the server did not answer in 5 s")))
    }

    /// Runs a script on the fleet's state and these `keys`, and gives its result and the time that it read.
    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &'static Script,
        keys: impl IntoIterator<Item = String>,
        request: &impl Serialize,
    ) -> Result<(T, Time), FleetError> {
        let keys = [self.keys.of("state")].into_iter().chain(keys).collect();
        let earliest = self.clock().map_or(0, |clock| clock.earliest().0);
        let call = Call { script, keys, arguments: (earliest, record::write(request)) };
        let sent = Instant::now();
        let reply = timeout(PATIENCE, self.server.run(&call)).await.map_err(|_| {
            self.server.hang_up(sent);
            FleetError::new("the server did not answer within a second")
        });
        let (time, corrupt, result): (u64, Option<String>, T) =
            FromRedisValue::from_redis_value(reply??)
                .map_err(|_| FleetError::new("the server's answer cannot be read"))?;
        let time = Time::try_from(time).map_err(FleetError::new)?;
        let mut view = self.view.lock();
        view.clock = Some(FleetClock::set(view.clock, sent, time));
        drop(view);
        corrupt.inspect(|key| self.note_problem(FleetError::corrupt(key)));
        Ok((result, time))
    }

    /// `None` until the server has answered.
    pub(super) fn clock(&self) -> Option<FleetClock> {
        self.view.lock().clock
    }

    /// The server knows of `all`, and has lately `heard` from some. It may have `forgotten` this one.
    pub(super) fn count_replicas(&self, all: u32, heard: u32, is_forgotten: bool) {
        let mut view = self.view.lock();
        if view.connection.as_ref().is_some_and(|latest| latest.is_err() || is_forgotten) {
            view.rejoined = Some(Instant::now());
        }
        let is_recounting = view.rejoined.is_some_and(|at| at.elapsed() < RECOUNT);
        self.link.set_replicas(if is_recounting { all.max(self.link.replicas()) } else { all });
        view.silent = self.link.replicas().saturating_sub(heard.max(1));
    }

    /// Notes how an exchange went, and logs a change.
    pub(super) fn note_connection(&self, outcome: Result<(), FleetError>) {
        let was_up = self.set_connection(outcome.clone());
        let (fleet, server) = (&self.identity.fleet, &self.identity.address);
        match outcome {
            _ if was_up == Some(outcome.is_ok()) || self.link.has_left() => {}
            Ok(()) => tracing::info!(target: "resilience", fleet, server, "joined the fleet"),
            Err(error) => {
                tracing::warn!(target: "resilience", fleet, server, %error, "going on without the fleet");
            }
        }
    }

    /// The same without a line in the log. Tells whether the exchange before had worked.
    pub(super) fn set_connection(&self, outcome: Result<(), FleetError>) -> Option<bool> {
        let mut view = self.view.lock();
        self.link.set_connected(outcome.is_ok());
        view.connection.replace(outcome).map(|earlier| earlier.is_ok())
    }

    /// Notes what keeps one part from being shared, and logs it unless another is known.
    pub(super) fn note_problem(&self, problem: FleetError) {
        let error = problem.to_string();
        let earlier = self.view.lock().problem.replace((problem, Instant::now()));
        if earlier.is_none_or(|(_, at)| at.elapsed() >= PROBLEM_LASTS) {
            let fleet = &self.identity.fleet;
            tracing::warn!(target: "resilience", fleet, error = %error, "not all is shared with the fleet");
        }
    }

    /// Notes what is wrong with the server's settings, and logs it once.
    pub(super) fn note_warning(&self, warning: Option<&str>) {
        let earlier = std::mem::replace(&mut self.view.lock().warning, warning.map(Into::into));
        if let Some(warning) = warning.filter(|_| earlier.is_none()) {
            tracing::warn!(target: "resilience", fleet = self.identity.fleet, "{warning}");
        }
    }

    pub(super) fn status(&self) -> FleetStatus {
        let view = self.view.lock();
        let problem = match (&view.connection, &view.problem) {
            _ if self.link.has_left() => Some("this replica has left the fleet".into()),
            (None, _) => Some("the server has not answered yet".into()),
            (Some(Err(error)), _) => Some(error.to_string()),
            (_, Some((problem, at))) if at.elapsed() < PROBLEM_LASTS => Some(problem.to_string()),
            _ => None,
        };
        FleetStatus {
            name: self.identity.fleet.clone(),
            server: self.identity.address.clone(),
            replica: self.identity.name.clone(),
            is_connected: self.link.is_connected(),
            replicas: self.link.replicas(),
            silent: view.silent,
            problem,
            warning: view.warning.clone(),
        }
    }
}
