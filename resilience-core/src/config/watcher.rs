//! Applies a file's changes while the service runs.
//!
//! It polls the content behind the path. That sees a rename, a swapped symlink and a network mount
//! alike, which notifications about one inode do not.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::draft::Draft;
use super::error::ConfigError;
use super::file::{self, Content};
use super::worker::Worker;
use crate::registry::{Registry, Revision};

const POLL: Duration = Duration::from_millis(500);
/// Half a file can be valid TOML, so content counts only when this many later reads agree with it.
const CONFIRMATIONS: u32 = 2;
/// At start-up there are no settings to lose yet, and the service is waiting.
const FIRST_POLL: Duration = Duration::from_millis(25);
/// How long content may keep changing before that is an error.
const LONGEST_UNSTEADY: Duration = Duration::from_secs(10);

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
    /// Names that nothing declares are [allowed](crate::Config::allow_unknown_names). A thread of
    /// its own reads and checks the file, so a full blocking pool does not hold a change up.
    ///
    /// # Errors
    ///
    /// At the start, the file is missing or wrong, or keeps changing for 10 s. Nothing is applied
    /// or watched then. An empty file is accepted at the start, and overrides nothing.
    pub async fn watch(&self, path: impl AsRef<Path>) -> Result<ConfigWatcher, ConfigError> {
        let worker = Worker::start().map_err(|error| {
            ConfigError::new(format!("the thread that reads the settings cannot start: {error}"))
        })?;
        let watched = Watched { registry: self.clone(), path: path.as_ref().into(), worker };
        let content = watched.read_steadily(FIRST_POLL, None).await;
        watched.apply(content.clone()).await.map_err(|refusal| refusal.error)?;
        Ok(ConfigWatcher { task: tokio::spawn(watched.follow(content)) })
    }
}

struct Watched {
    registry: Registry,
    path: Arc<Path>,
    worker: Worker,
}

struct RefusedFile {
    error: ConfigError,
    /// The declarations that the file did not fit. `None` if it would fit none.
    against: Option<Revision>,
}

impl Watched {
    async fn follow(self, first: Content) {
        let mut is_empty_in_force = is_empty(&first);
        let (mut latest, mut refusal) = (first, None::<RefusedFile>);
        loop {
            sleep(POLL).await;
            let content = self.read_steadily(POLL, Some(&latest)).await;
            // A builder may have added the name that a refused file needs.
            let against = refusal.as_ref().and_then(|refusal| refusal.against);
            if content == latest && against.is_none_or(|then| then == self.registry.revision()) {
                continue;
            }
            let is_emptied = is_empty(&content) && !is_empty_in_force;
            let checked = if is_emptied { Err(EMPTY.into()) } else { content.clone() };
            let outcome = self.apply(checked).await;
            let file = self.path.display();
            match &outcome {
                Ok(()) => {
                    is_empty_in_force = is_empty(&content);
                    tracing::info!(target: "resilience", %file, "applied the settings file");
                }
                Err(new) if refusal.is_some_and(|old| old.error == new.error) => {}
                Err(new) => tracing::error!(
                    target: "resilience",
                    %file,
                    "refused the settings file; the last good settings hold: {}",
                    new.error.messages().join(" | ")
                ),
            }
            (latest, refusal) = (content, outcome.err());
        }
    }

    /// Reads until the content stands still, unless it is the `known` one to begin with.
    async fn read_steadily(&self, pause: Duration, known: Option<&Content>) -> Content {
        let mut content = self.read().await;
        if known == Some(&content) {
            return content;
        }
        let (start, mut confirmations) = (Instant::now(), 0);
        while confirmations < CONFIRMATIONS {
            sleep(pause).await;
            let again = self.read().await;
            if again != content && start.elapsed() >= LONGEST_UNSTEADY {
                return Err(RESTLESS.into());
            }
            confirmations = if again == content { confirmations + 1 } else { 0 };
            content = again;
        }
        content
    }

    async fn read(&self) -> Content {
        let path = Arc::clone(&self.path);
        self.worker.run(move || file::read(&path)).await
    }

    /// The result is enacted by the task, which has the runtime's clock and ends with `stop`.
    async fn apply(&self, content: Content) -> Result<(), RefusedFile> {
        loop {
            let (registry, path, content) =
                (self.registry.clone(), Arc::clone(&self.path), content.clone());
            let checking = self.worker.run(move || {
                let draft = Draft { allows_unknown_names: true, ..Draft::of_file(&path, &content) };
                (draft.check(&registry), draft.mistakes.count() == 0)
            });
            let (checked, is_well_formed) = checking.await;
            let against = is_well_formed.then_some(checked.revision);
            if let Some(outcome) = self.registry.enact(checked) {
                return outcome.map_err(|error| RefusedFile { error, against });
            }
        }
    }
}

fn is_empty(content: &Content) -> bool {
    content.as_ref().is_ok_and(|text| text.trim_start_matches('\u{feff}').trim().is_empty())
}
