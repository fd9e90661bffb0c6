//! The scripts, and the server that runs them.

use std::pin::Pin;
use std::sync::LazyLock;

use redis::Value;
use tokio::time::Instant;

use super::error::FleetError;

pub(super) struct Script {
    pub(super) source: &'static str,
    /// The name under which the server caches it.
    pub(super) hash: String,
}

macro_rules! scripts {
    ($($NAME:ident = $file:literal),+) => {$(
        pub(super) static $NAME: LazyLock<Script> = LazyLock::new(|| {
            let source =
                concat!(include_str!("scripts/prelude.lua"), include_str!($file), "return run(main)");
            Script { source, hash: redis::Script::new(source).get_hash().into() }
        });
    )+};
}

scripts!(
    ANNOUNCE = "scripts/announce.lua",
    CONTROLS = "scripts/controls.lua",
    LIST = "scripts/list.lua",
    ROUND = "scripts/round.lua",
    TAKE = "scripts/take.lua"
);

/// One run of a script. Running it twice does no harm.
pub(super) struct Call {
    pub(super) script: &'static Script,
    pub(super) keys: Vec<String>,
    pub(super) arguments: (u64, String),
}

pub(super) type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, FleetError>> + Send + 'a>>;

/// A server over the real network, or over the simulation's.
pub(super) trait Server: Send + Sync {
    fn run<'a>(&'a self, call: &'a Call) -> Pending<'a, Value>;

    /// Connects unless it is connected, as that can take longer than a call may.
    fn connect(&self) -> Pending<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Gives up the connection, unless it was opened after this moment. The system would keep one that has
    /// stopped answering for minutes.
    fn hang_up(&self, _opened_by: Instant) {}
}
