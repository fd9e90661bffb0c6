//! The public `Config`: the ways to read one, and to apply it to a registry.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};

use super::draft::Draft;
use super::error::ConfigError;
use super::table::Table;
use super::{file, plan, tree};
use crate::registry::{CheckedLayering, Registry};

/// Settings that override those in the code, for [`Registry::configure`].
///
/// ```
/// use resilience_core::{Bulkhead, Config, registry};
///
/// # let _isolation = resilience_core::testing::isolate();
/// let thumbnails = Bulkhead::builder("thumbnails").max(40).register()?;
/// registry().configure(Config::from_toml(
///     r#"
///     [defaults.circuit_breaker]
///     cooldown = "10s"
///
///     [bulkhead.thumbnails]
///     max = 20
///     "#,
/// )?)?;
/// assert_eq!(thumbnails.snapshot().settings.max, 20);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The keys and their ranges are the attributes'; a breaker also takes a [`mode`](crate::Mode).
/// For each setting the later layer wins: the built-in default, `[defaults.*]`, the attribute, the
/// named table, the [environment](Self::with_env).
///
/// It deserializes from any self-describing format, so it can be a field of a service's own
/// settings. The default one overrides nothing.
#[derive(Clone, Debug, Default)]
pub struct Config {
    file: Option<Arc<str>>,
    tables: Vec<Table>,
    allows_unknown_names: bool,
}

impl Config {
    /// Reads TOML text. The environment is not consulted.
    ///
    /// # Errors
    ///
    /// The mistakes in syntax, keys and values; one in syntax can hide others. Names are checked by
    /// [`Registry::configure`].
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        Draft::of_text(None, text).finish()
    }

    /// Reads a TOML file and the [environment](Self::with_env). It blocks while it reads.
    ///
    /// # Errors
    ///
    /// As for [`from_toml`](Self::from_toml) and [`with_env`](Self::with_env); or the path does
    /// not lead to a regular UTF-8 file of at most 1 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        Draft::of_file(path, &file::read(path)).finish()
    }

    /// Adds the variables that begin with `RESILIENCE__`, in upper or lower case, as they are now.
    ///
    /// `RESILIENCE__CIRCUIT_BREAKER__PAYMENT__FAILURE_RATE=40` sets one value of one name. The
    /// name is matched in upper case, with each run of other characters than ASCII letters and
    /// digits as one `_`. `RESILIENCE__DEFAULTS__RETRY__ATTEMPTS=2` sets one in `[defaults.retry]`.
    ///
    /// # Errors
    ///
    /// Every such variable that has an unknown policy or setting, or a bad value, and every one
    /// that spells a setting with other separators, as `RESILIENCE_RETRY_MAIL_ATTEMPTS` does.
    pub fn with_env(self) -> Result<Self, ConfigError> {
        let mut draft = self.into_draft();
        draft.read_environment();
        draft.finish()
    }

    /// Has [`Registry::configure`] accept names that nothing declares, as [`Registry::watch`] does,
    /// so that one file can serve this release and the next.
    ///
    /// Each is logged, and listed in [`Snapshot::unknown_names`](crate::Snapshot::unknown_names)
    /// until a builder registers it and gets its settings. A near miss of a declared name is still
    /// an error.
    ///
    /// ```
    /// use resilience_core::{Bulkhead, Config, registry};
    ///
    /// # let _isolation = resilience_core::testing::isolate();
    /// registry().configure(Config::from_toml("bulkhead.exports.max = 4")?.allow_unknown_names())?;
    /// let exports = Bulkhead::builder("exports").register()?;
    /// assert_eq!(exports.snapshot().settings.max, 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn allow_unknown_names(self) -> Self {
        Self { allows_unknown_names: true, ..self }
    }

    fn into_draft(self) -> Draft {
        let Self { file, tables, allows_unknown_names } = self;
        Draft { tables, allows_unknown_names, ..Draft::empty(file) }
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut draft = Draft::default();
        draft.read_root(&tree::Node::deserialize(deserializer)?);
        draft.finish().map_err(serde::de::Error::custom)
    }
}

impl Draft {
    pub(super) fn of_file(path: &Path, content: &file::Content) -> Self {
        let file = Some(path.display().to_string().into());
        let mut draft = match content {
            Ok(text) => Self::of_text(file, text),
            Err(reason) => Self::unreadable(file, reason),
        };
        draft.read_environment();
        draft
    }

    fn finish(self) -> Result<Config, ConfigError> {
        let Self { file, tables, mistakes, allows_unknown_names } = self;
        mistakes.into_result().map(|()| Config { file, tables, allows_unknown_names })
    }

    pub(super) fn check(&self, registry: &Registry) -> CheckedLayering<ConfigError> {
        registry.check_layering(|declared| plan::plan(self, declared))
    }
}

impl Registry {
    /// Replaces the previous configuration, all or nothing. Whatever it does not mention returns
    /// to the value in the code.
    ///
    /// State survives: an open breaker keeps its deadline, a state set by hand holds, counters go
    /// on, and a shrunk bulkhead drains. A changed `window` starts empty.
    ///
    /// # Errors
    ///
    /// Every name that nothing declares, unless [those are allowed](Config::allow_unknown_names),
    /// every value that contradicts another, and every working instance that would be left without
    /// valid settings. Nothing changes then, except that
    /// [`Snapshot::config_error`](crate::Snapshot::config_error) shows the error until a later
    /// configuration is accepted.
    pub fn configure(&self, config: Config) -> Result<(), ConfigError> {
        let draft = config.into_draft();
        loop {
            if let Some(outcome) = self.enact(draft.check(self)) {
                return outcome;
            }
        }
    }
}
