//! Applies a file's changes while the service runs.
//!
//! It polls the content behind the path. That sees a rename, a swapped symlink and a network mount
//! alike, which notifications about one inode do not.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinError, JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep};

use super::draft::Draft;
use super::error::ConfigError;
use super::file::{self, Content};
use crate::registry::Registry;

const POLL: Duration = Duration::from_millis(500);
/// Half a file can be valid TOML, so content counts only when this many later reads agree with it.
const CONFIRMATIONS: u32 = 2;
/// At start-up there are no settings to lose yet, and the service is waiting.
const FIRST_POLL: Duration = Duration::from_millis(25);
/// How long content may keep changing before that is an error.
const PATIENCE: Duration = Duration::from_secs(10);

const RESTLESS: &str = "the file keeps changing, and has not stood still in 10 s; \
                        leave at least two seconds between saves";
const EMPTY: &str = "the file is empty, as after a save that failed; \
                     to remove all overrides, leave a comment in it";

/// The task that [`Registry::watch`] started. Dropping this leaves it running until the runtime ends.
#[derive(Debug)]
pub struct ConfigWatcher {
    task: JoinHandle<()>,
}

impl ConfigWatcher {
    /// Stops watching. The settings in force stay, and no change is applied after this returns.
    pub async fn stop(self) {
        self.task.abort();
        let _cancelled = self.task.await;
    }
}

impl Registry {
    /// Applies a TOML file and the environment, as [`Config::load`](crate::Config::load) reads
    /// them, and then every change to the file. It needs a tokio runtime with its timer enabled.
    ///
    /// ```no_run
    /// # async fn start() -> Result<(), Box<dyn std::error::Error>> {
    /// let registry = resilience_core::registry();
    /// registry.watch("resilience.toml").await?;
    /// registry.check()?;
    /// # Ok(()) }
    /// ```
    ///
    /// The file is read twice a second, and a change is applied once it has stood for a second.
    /// While the file is wrong, emptied or missing, or has kept changing for 10 s, the last good
    /// settings hold and watching goes on. The error is logged once, and shown in
    /// [`Snapshot::config_error`](crate::Snapshot::config_error) until the file is mended.
    ///
    /// # Errors
    ///
    /// At the start, the file is missing or wrong, or keeps changing for 10 s. Nothing is applied
    /// or watched then. An empty file is accepted at the start, and overrides nothing.
    pub async fn watch(&self, path: impl AsRef<Path>) -> Result<ConfigWatcher, ConfigError> {
        let watched = Watched { registry: self.clone(), path: path.as_ref().into() };
        let content = watched.read_steadily(FIRST_POLL, None).await;
        watched.apply(content.clone()).await?;
        Ok(ConfigWatcher { task: tokio::spawn(watched.follow(content)) })
    }
}

struct Watched {
    registry: Registry,
    path: Arc<Path>,
}

impl Watched {
    async fn follow(self, first: Content) {
        let mut is_empty_in_force = is_empty(&first);
        // The content in force, or the error that the file has now.
        let mut last: Result<Content, ConfigError> = Ok(first);
        loop {
            sleep(POLL).await;
            // A refused file is tried again, since a builder may have added the name it needs.
            let content = self.read_steadily(POLL, last.as_ref().ok()).await;
            if last.as_ref() == Ok(&content) {
                continue;
            }
            let is_emptied = is_empty(&content) && !is_empty_in_force;
            let checked = if is_emptied { Err(EMPTY.into()) } else { content.clone() };
            let outcome = self.apply(checked).await.map(|()| content);
            is_empty_in_force = outcome.as_ref().map_or(is_empty_in_force, is_empty);
            let file = self.path.display();
            match &outcome {
                Ok(_) => tracing::info!(target: "resilience", %file, "applied the settings file"),
                Err(_) if outcome == last => {}
                Err(error) => tracing::error!(
                    target: "resilience",
                    %file,
                    "refused the settings file; the last good settings hold: {}",
                    error.messages().join(" | ")
                ),
            }
            last = outcome;
        }
    }

    /// Reads until the content stands still, unless it is the `known` one to begin with.
    async fn read_steadily(&self, pause: Duration, known: Option<&Content>) -> Content {
        let mut content = self.off_the_runtime(file::read).await;
        if known == Some(&content) {
            return content;
        }
        let (start, mut confirmations) = (Instant::now(), 0);
        while confirmations < CONFIRMATIONS {
            sleep(pause).await;
            let again = self.off_the_runtime(file::read).await;
            if again != content && start.elapsed() >= PATIENCE {
                return Err(RESTLESS.into());
            }
            confirmations = if again == content { confirmations + 1 } else { 0 };
            content = again;
        }
        content
    }

    async fn apply(&self, content: Content) -> Result<(), ConfigError> {
        let draft = self.off_the_runtime(move |path| Draft::of_file(path, &content)).await;
        draft.apply_to(&self.registry)
    }

    async fn off_the_runtime<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> T + Send + 'static,
    ) -> T {
        let path = Arc::clone(&self.path);
        match spawn_blocking(move || work(&path)).await.map_err(JoinError::try_into_panic) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

fn is_empty(content: &Content) -> bool {
    content.as_ref().is_ok_and(|text| text.trim_start_matches('\u{feff}').trim().is_empty())
}
