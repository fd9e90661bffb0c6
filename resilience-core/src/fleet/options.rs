//! The builder that describes a fleet before a registry joins it.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo};

use super::connection::Redis;
use super::error::FleetError;
use super::member::Identity;
use crate::outcome::failure_text::of_display;

/// A fleet to [join](crate::Registry::join): replicas that share outages, rates and controls through a
/// Redis or Valkey server (feature `fleet`).
#[doc = include_str!("../../doc/fleet.md")]
pub struct Fleet {
    pub(super) identity: Identity,
    pub(super) server: Redis,
    pub(super) replicas: u32,
}

impl Fleet {
    /// `url` is `redis://[user:password@]host[:port][/database]`, or `rediss://…` with the feature
    /// `fleet-tls`. For a cluster it is that of any node. All replicas that use the same server and `name` are
    /// one fleet. This connects to nothing.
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
        let info = parse(url)?;
        // Not from `fastrand`, which a program may have seeded.
        let id = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| id[..8].into());
        let address = info.addr().to_string();
        let identity = Identity { fleet: name.into(), address, id, name: String::new() };
        let fleet = Self { identity, server: Redis::new(info), replicas: 1 };
        Ok(fleet.replica_name(format!("{host}/{}", std::process::id())))
    }

    /// Finds the primary by asking these sentinels. The host in the fleet's URL is then the name by which they
    /// know it, and the rest of that URL applies to the primary.
    ///
    /// ```
    /// # use resilience_core::Fleet;
    /// let fleet = Fleet::new("redis://shop:PASSWORD@mymaster", "shop")?
    ///     .sentinels(["redis://sentinel-1:26379", "redis://sentinel-2:26379"])?;
    /// # Ok::<(), resilience_core::FleetError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// There is no URL, or one is not valid.
    pub fn sentinels(
        mut self,
        urls: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, FleetError> {
        let sentinels = urls.into_iter().map(|url| parse(url.as_ref()));
        self.server.sentinels = sentinels.collect::<Result<_, _>>()?;
        let first = self.server.sentinels.first();
        let first = first.ok_or_else(|| FleetError::new("give at least one sentinel's URL"))?;
        self.identity.address = first.addr().to_string();
        Ok(self)
    }

    /// Signs in with the user and the password that `fetch` gives, in place of those in the URL. It is called
    /// for each new connection, so they can be tokens that expire.
    ///
    /// ```
    /// # use resilience_core::Fleet;
    /// let fleet = Fleet::new("redis://cache:6379", "shop")?.credentials(|| async {
    ///     let token = std::fs::read_to_string("/run/secrets/redis")?;
    ///     Ok::<_, std::io::Error>(("shop".into(), token.trim().into()))
    /// });
    /// # Ok::<(), resilience_core::FleetError>(())
    /// ```
    #[must_use]
    pub fn credentials<F, E>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(String, String), E>> + Send + 'static,
        E: fmt::Display,
    {
        let failed =
            |error: E| FleetError::new(format!("there are no credentials: {}", of_display(&error)));
        self.server.credentials = Some(Box::new(move || {
            let fetched = fetch();
            Box::pin(async move { fetched.await.map_err(failed) })
        }));
        self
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
    pub fn replica_name(mut self, name: impl AsRef<str>) -> Self {
        self.identity.name = name.as_ref().chars().take(100).collect();
        self
    }
}

/// The client's own error is dropped, as it could quote a part of the password.
fn parse(url: &str) -> Result<ConnectionInfo, FleetError> {
    let url = url.trim();
    if !cfg!(feature = "fleet-tls")
        && ["rediss:", "valkeys:"].iter().any(|tls| url.starts_with(tls))
    {
        return Err(FleetError::new("a `rediss://` URL needs the feature `fleet-tls`"));
    }
    // In `redis://user:12#34@host`, the start of the password would pass for a port, and be shown.
    let after_host =
        url.split_once("://").map(|it| it.1.trim_start_matches(|c| !"/?#".contains(c)));
    let info =
        url.into_connection_info().ok().filter(|_| after_host.is_some_and(|it| !it.contains('@')));
    let info = info.ok_or_else(|| {
        FleetError::new(
            "the fleet's URL is not valid; write `redis://[user:password@]host[:port][/database]`, \
             with any `/`, `?`, `#` or `@` in the password percent-encoded",
        )
    })?;
    if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
        provide_cryptography();
    }
    // Two tasks write to one connection, and neither should wait for the other's acknowledgement.
    let tcp = info.tcp_settings().clone().set_nodelay(true);
    // Telling the server the client's name would need one more permission.
    let redis = info.redis_settings().clone().set_skip_set_lib_name();
    Ok(info.set_tcp_settings(tcp).set_redis_settings(redis))
}

/// The client uses the process's provider, and panics if there is none. One that is installed stays.
/// This is rustls's own default, as all other TLS in the process will get it too.
fn provide_cryptography() {
    #[cfg(feature = "fleet-tls")]
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Identity { fleet: name, address, .. } = &self.identity;
        f.debug_struct("Fleet").field("name", name).field("server", address).finish_non_exhaustive()
    }
}
