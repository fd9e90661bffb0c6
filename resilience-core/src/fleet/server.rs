//! The connection, and the batches of commands that go over it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use redis::aio::{ConnectionLike, ConnectionManager, ConnectionManagerConfig};
use redis::{
    Client, ErrorKind, FromRedisValue, Pipeline, RedisError, RedisResult, ToRedisArgs, Value,
};
use tokio::time::Instant;

use super::error::FleetError;
use super::time::{ClockReading, Time};
use crate::outcome::failure_text::of_display;
use crate::util::sync::Mutex;

/// How long an exchange may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

pub(super) type PendingReply<'a> =
    Pin<Box<dyn Future<Output = RedisResult<Vec<Value>>> + Send + 'a>>;

/// A real server, or the simulation's.
pub(super) trait Server: Send + Sync {
    /// Gives one value for each command.
    fn run<'a>(&'a self, commands: &'a Pipeline) -> PendingReply<'a>;

    /// Gives up a connection that has stopped answering, which the system would keep for minutes.
    fn hang_up(&self) {}
}

pub(super) struct Redis {
    client: Client,
    connection: Mutex<Option<ConnectionManager>>,
}

impl Redis {
    pub(super) fn new(client: Client) -> Self {
        Self { client, connection: Mutex::default() }
    }

    fn connection(&self) -> RedisResult<ConnectionManager> {
        let mut connection = self.connection.lock();
        if let Some(connection) = &*connection {
            return Ok(connection.clone());
        }
        // The next round tries again, and meanwhile the cause is known at once.
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_response_timeout(None)
            .set_connection_timeout(Some(PATIENCE));
        let manager = ConnectionManager::new_lazy_with_config(self.client.clone(), config)?;
        Ok(connection.insert(manager).clone())
    }
}

impl Server for Redis {
    fn run<'a>(&'a self, commands: &'a Pipeline) -> PendingReply<'a> {
        Box::pin(async {
            self.connection()?.req_packed_commands(commands, 0, commands.len()).await
        })
    }

    fn hang_up(&self) {
        *self.connection.lock() = None;
    }
}

/// Commands that are sent together, and run in order.
#[derive(Default)]
pub(super) struct Batch {
    commands: Pipeline,
    /// The key of each.
    keys: Vec<String>,
}

/// A command's place in its batch.
#[derive(Clone, Copy)]
pub(super) struct ReplySlot(usize);

impl Batch {
    pub(super) fn add(
        &mut self,
        command: &str,
        key: &str,
        arguments: impl ToRedisArgs,
    ) -> ReplySlot {
        self.commands.cmd(command).arg(key).arg(arguments);
        self.keys.push(key.into());
        ReplySlot(self.keys.len() - 1)
    }

    /// A command that takes only its key.
    pub(super) fn get(&mut self, command: &str, key: &str) -> ReplySlot {
        self.add(command, key, None::<u8>)
    }

    pub(super) fn time(&mut self) -> ReplySlot {
        self.commands.cmd("TIME");
        self.keys.push(String::new());
        ReplySlot(self.keys.len() - 1)
    }

    pub(super) fn expire(&mut self, key: &str, after: Duration) -> ReplySlot {
        self.add("PEXPIRE", key, super::time::millis(after))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) async fn send(self, server: &dyn Server) -> Result<Replies, FleetError> {
        let (sent, Self { commands, keys }) = (Instant::now(), self);
        if keys.is_empty() {
            return Ok(Replies { values: Vec::new(), keys, sent });
        }
        let problem = match tokio::time::timeout(PATIENCE, server.run(&commands)).await {
            Ok(Ok(values)) => return Ok(Replies { values, keys, sent }),
            Ok(Err(error)) => describe(&error),
            Err(_) => FleetError::new("the server did not answer within a second"),
        };
        server.hang_up();
        Err(problem)
    }
}

/// Why a whole batch has failed. A server that does not know the command to sign in quotes its arguments,
/// the password among them, so its words are not passed on.
fn describe(error: &RedisError) -> FleetError {
    match (error.kind(), error.code()) {
        (ErrorKind::AuthenticationFailed, _) | (_, Some("WRONGPASS")) => {
            FleetError::new("the server refused the user or the password")
        }
        _ if error.detail().is_some_and(|it| it.starts_with("unknown command")) => {
            FleetError::new("the server does not know the command to sign in")
        }
        _ => FleetError::new(of_display(error)),
    }
}

pub(super) struct Replies {
    values: Vec<Value>,
    keys: Vec<String>,
    sent: Instant,
}

/// A hash's fields and values.
pub(super) type Fields = BTreeMap<String, Vec<u8>>;

impl Replies {
    pub(super) fn take<T: FromRedisValue>(&mut self, slot: ReplySlot) -> Result<T, FleetError> {
        self.check(slot)?;
        let value = self.values.get_mut(slot.0).map(std::mem::take).unwrap_or_default();
        T::from_redis_value(value)
            .map_err(|_| FleetError::corrupt(&self.keys[slot.0], "unreadable data"))
    }

    pub(super) fn reading(&mut self, slot: ReplySlot) -> Result<ClockReading, FleetError> {
        let (seconds, micros): (u64, u64) = self.take(slot)?;
        let time = Time::try_from(seconds.saturating_mul(1000).saturating_add(micros / 1000));
        Ok(ClockReading { sent: self.sent, time: time.map_err(FleetError::new)? })
    }

    pub(super) fn check(&self, ReplySlot(index): ReplySlot) -> Result<(), FleetError> {
        match self.values.get(index) {
            Some(Value::ServerError(error)) if error.code() == "WRONGTYPE" => {
                Err(FleetError::corrupt(&self.keys[index], "another type"))
            }
            Some(Value::ServerError(error)) => {
                let details = of_display(&error.details().unwrap_or_default());
                Err(FleetError::new(format_args!("the server says: {} {details}", error.code())))
            }
            _ => Ok(()),
        }
    }

    /// The first command that the server refused, if any.
    pub(super) fn check_all(&self) -> Result<(), FleetError> {
        (0..self.keys.len()).try_for_each(|index| self.check(ReplySlot(index)))
    }
}
