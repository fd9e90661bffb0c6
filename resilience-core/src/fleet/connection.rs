//! Finds the primary and connects to it: directly, through its cluster, or by asking sentinels.
//!
//! A connection that fails or has become read-only is replaced, and each new one looks for the primary
//! anew and asks for fresh credentials. That is all it takes to follow a failover.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue,
    RedisResult, TlsMode, Value, cmd,
};
use tokio::time::Instant;

use super::error::FleetError;
use super::script::{Call, Pending, Server};
use crate::util::sync::Mutex;

/// How long to wait for one node of a cluster. Connecting waits for each, also for one that is frozen.
const NODE_TIMEOUT: Duration = Duration::from_secs(1);

/// Gives a user and a password.
pub(super) type Credentials = Box<dyn Fn() -> Pending<'static, (String, String)> + Send + Sync>;

pub(super) struct Redis {
    /// With sentinels, its host is the name by which they know the primary.
    pub(super) info: ConnectionInfo,
    pub(super) sentinels: Vec<ConnectionInfo>,
    pub(super) credentials: Option<Credentials>,
    /// A cluster's nodes as last known, since the one in the URL may be the one that fails.
    nodes: Mutex<BTreeSet<(String, u16)>>,
    /// With the moment at which it was opened.
    connection: Mutex<Option<(Connection, Instant)>>,
}

#[derive(Clone)]
enum Connection {
    Node(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Redis {
    pub(super) fn new(info: ConnectionInfo) -> Self {
        let (nodes, connection) = Default::default();
        Self { info, sentinels: Vec::new(), credentials: None, nodes, connection }
    }

    async fn connection(&self) -> Result<Connection, FleetError> {
        if let Some((connection, _)) = self.connection.lock().clone() {
            return Ok(connection);
        }
        let mut settings = self.info.redis_settings().clone();
        if let Some(credentials) = &self.credentials {
            let (user, password) = credentials().await?;
            settings = settings.set_username(user).set_password(password);
        }
        let opened = self.open(self.info.clone().set_redis_settings(settings)).await;
        let connection = opened.map_err(|error| FleetError::of_client(&error))?;
        Ok(self.connection.lock().insert((connection, Instant::now())).0.clone())
    }

    async fn open(&self, info: ConnectionInfo) -> RedisResult<Connection> {
        if !self.nodes.lock().is_empty() {
            return self.open_cluster(&info).await;
        }
        let client = if self.sentinels.is_empty() {
            Client::open(info.clone())?
        } else {
            self.ask_sentinels(&info).await?
        };
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let mut node = client.get_multiplexed_async_connection_with_config(&config).await?;
        let hello: RedisResult<HashMap<String, Value>> = cmd("HELLO").query_async(&mut node).await;
        let mode = hello.ok().and_then(|mut it| String::from_redis_value(it.remove("mode")?).ok());
        match mode.as_deref() {
            Some("cluster") => self.open_cluster(&info).await,
            Some("sentinel") => {
                Err((ErrorKind::Client, "this is a sentinel; use `Fleet::sentinels`").into())
            }
            _ => Ok(Connection::Node(node)),
        }
    }

    async fn ask_sentinels(&self, info: &ConnectionInfo) -> RedisResult<Client> {
        let mut primary = SentinelNodeConnectionInfo::default()
            .set_redis_connection_info(info.redis_settings().clone())
            .set_tcp_settings(info.tcp_settings().clone());
        let mut name = String::new();
        if let ConnectionAddr::Tcp(host, _) | ConnectionAddr::TcpTls { host, .. } = info.addr() {
            name.clone_from(host);
        }
        if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
            primary = primary.set_tls_mode(TlsMode::Secure);
        }
        Sentinel::build(self.sentinels.clone())?.async_master_for(&name, Some(&primary)).await
    }

    async fn open_cluster(&self, info: &ConnectionInfo) -> RedisResult<Connection> {
        let known = self.nodes.lock().clone().into_iter().map(|node| {
            let mut address = info.addr().clone();
            if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
                &mut address
            {
                (*host, *port) = node;
            }
            info.clone().set_addr(address)
        });
        // The retries follow a slot that moves. Anything longer is for the next round.
        let client = ClusterClient::builder(known.chain([info.clone()]))
            .tcp_settings(info.tcp_settings().clone())
            .connection_timeout(NODE_TIMEOUT)
            .response_timeout(NODE_TIMEOUT)
            .retries(3)
            .min_retry_wait(10)
            .max_retry_wait(100);
        let mut cluster = client.build()?.get_async_connection().await?;
        // Each range of slots is its two ends, and then its nodes.
        let ranges: Vec<Vec<Value>> = cmd("CLUSTER").arg("SLOTS").query_async(&mut cluster).await?;
        let nodes = ranges.iter().flatten().filter_map(|node| {
            let [host, port, ..] = node.as_sequence()? else { return None };
            Some((String::from_redis_value_ref(host).ok()?, u16::from_redis_value_ref(port).ok()?))
        });
        *self.nodes.lock() = nodes.collect();
        Ok(Connection::Cluster(cluster))
    }
}

impl Connection {
    /// A server that has not cached the script gets its text. Loading it would go to every node of a cluster.
    async fn run(mut self, call: &Call) -> RedisResult<Value> {
        match self.send("EVALSHA", &call.script.hash, call).await {
            Err(error) if error.code() == Some("NOSCRIPT") => {
                self.send("EVAL", call.script.source, call).await
            }
            reply => reply,
        }
    }

    async fn send(&mut self, verb: &str, script: &str, call: &Call) -> RedisResult<Value> {
        let mut command = cmd(verb);
        command.arg(script).arg(call.keys.len()).arg(&call.keys).arg(&call.arguments);
        match self {
            Self::Node(node) => command.query_async(node).await,
            Self::Cluster(cluster) => command.query_async(cluster).await,
        }
    }
}

impl Server for Redis {
    /// It tries once more on a new connection, unless that would get the same refusal.
    fn run<'a>(&'a self, call: &'a Call) -> Pending<'a, Value> {
        Box::pin(async {
            let lasting = ["BUSY", "CORRUPT", "ERR", "MISCONF", "NOREPLICAS", "OOM", "TRYAGAIN"];
            let began = Instant::now();
            let first = match self.connection().await?.run(call).await {
                Err(error) if error.code().is_none_or(|code| !lasting.contains(&code)) => error,
                reply => return reply.map_err(|error| FleetError::of_client(&error)),
            };
            self.hang_up(began);
            let again = async {
                self.connection().await?.run(call).await.map_err(|it| FleetError::of_client(&it))
            };
            // A first try that got no answer may have been carried out, whatever the second is told.
            again.await.map_err(
                |error| if first.code().is_none() { FleetError::new(error) } else { error },
            )
        })
    }

    fn connect(&self) -> Pending<'_, ()> {
        Box::pin(async { self.connection().await.map(drop) })
    }

    fn hang_up(&self, opened_by: Instant) {
        self.connection.lock().take_if(|(_, opened)| *opened <= opened_by);
    }
}
