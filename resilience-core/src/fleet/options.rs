//! The builder that describes a fleet before a registry joins it.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use redis::{Client, ConnectionAddr, IntoConnectionInfo};

use super::error::FleetError;
use super::server::{Redis, Server};

/// A fleet to [join](crate::Registry::join): replicas that share outages, rates and controls through a
/// Redis or Valkey server (feature `fleet`).
#[doc = include_str!("../../doc/fleet.md")]
pub struct Fleet {
    pub(super) server: Arc<dyn Server>,
    /// The server's, without credentials.
    pub(super) address: String,
    pub(super) name: String,
    /// This replica's, and never used again.
    pub(super) id: String,
    pub(super) replica_name: String,
    pub(super) replicas: u32,
}

impl Fleet {
    /// `url` is `redis://[user:password@]host[:port][/database]`, or `rediss://…` with the feature
    /// `fleet-tls`. All replicas that use the same server and `name` are one fleet. It connects to nothing.
    ///
    /// # Errors
    ///
    /// The URL is not valid, or the name is not 1 to 64 letters, digits, `-`, `_` or `.`.
    pub fn new(url: &str, name: &str) -> Result<Self, FleetError> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(FleetError::new(
                "a fleet's name is 1 to 64 letters, digits, `-`, `_` or `.`, such as \"shop\"",
            ));
        }
        let url = url.trim();
        if !cfg!(feature = "fleet-tls")
            && ["rediss:", "valkeys:"].iter().any(|tls| url.starts_with(tls))
        {
            return Err(FleetError::new("a `rediss://` URL needs the feature `fleet-tls`"));
        }
        let client = client(url).ok_or_else(|| {
            FleetError::new(
                "the fleet's URL is not valid; write `redis://[user:password@]host[:port][/database]`, \
                 with any `/`, `?`, `#` or `@` in the password percent-encoded",
            )
        })?;
        let address = client.get_connection_info().addr();
        if matches!(address, ConnectionAddr::TcpTls { .. }) {
            provide_cryptography();
        }
        Ok(Self::on(address.to_string(), Arc::new(Redis::new(client)), name))
    }

    pub(super) fn on(address: String, server: Arc<dyn Server>, name: &str) -> Self {
        // Not from `fastrand`, which a program may have seeded.
        let id = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| id[..8].into());
        let fleet = Self {
            server,
            address,
            name: name.into(),
            id,
            replica_name: String::new(),
            replicas: 1,
        };
        fleet.replica_name(format!("{host}/{}", std::process::id()))
    }

    /// The number of replicas to assume until the server has told it: 1 by default. A replica that starts
    /// without the server takes one such part of each shared rate.
    #[must_use]
    pub fn replicas(self, replicas: u32) -> Self {
        Self { replicas: replicas.max(1), ..self }
    }

    /// What to call this replica on the status page; the first 100 characters are kept. By default it is
    /// `$HOSTNAME` and the process's id.
    #[must_use]
    pub fn replica_name(self, name: impl AsRef<str>) -> Self {
        Self { replica_name: name.as_ref().chars().take(100).collect(), ..self }
    }
}

/// The client's own error is dropped, as it could quote a part of the password.
fn client(url: &str) -> Option<Client> {
    let info = url.into_connection_info().ok()?;
    // In `redis://user:12#34@host`, the start of the password would pass for a port, and be shown.
    let after_host = url.split_once("://")?.1.trim_start_matches(|c| !"/?#".contains(c));
    if after_host.contains('@') {
        return None;
    }
    // Two tasks write to one connection, and neither should wait for the other's acknowledgement.
    let tcp = info.tcp_settings().clone().set_nodelay(true);
    // Telling the server the client's name would need one more permission.
    let redis = info.redis_settings().clone().set_skip_set_lib_name();
    Client::open(info.set_tcp_settings(tcp).set_redis_settings(redis)).ok()
}

/// The client uses the process's provider, and panics if there is none. One that is installed stays.
/// This is rustls's own default, as all other TLS in the process will get it too.
fn provide_cryptography() {
    #[cfg(feature = "fleet-tls")]
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, address, .. } = self;
        f.debug_struct("Fleet").field("name", name).field("server", address).finish_non_exhaustive()
    }
}
