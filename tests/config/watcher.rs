//! A watched file, on paused time: the clock stands still while the file is being read.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use resilience_core::testing::{Isolation, isolate};
use resilience_core::{Bulkhead, ConfigWatcher, Retry, registry};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{assert_mentions, failure_rate, seconds};

struct Folder {
    root: TempDir,
    file: PathBuf,
    _isolation: Isolation,
}

impl Folder {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { file: root.path().join("resilience.toml"), root, _isolation: isolate() }
    }

    /// A watched file that sets the failure rate to 40.
    async fn watched() -> (Self, ConfigWatcher) {
        let folder = Self::new();
        fs::write(&folder.file, rate(40)).unwrap();
        let watcher = registry().watch(&folder.file).await.unwrap();
        assert_eq!(failure_rate(), 40);
        (folder, watcher)
    }

    async fn save(&self, text: impl AsRef<[u8]>) {
        fs::write(&self.file, text).unwrap();
        settle().await;
    }

    async fn keep_rewriting(&self, pause: Duration, time: Duration) {
        for version in 0..time.as_millis() / pause.as_millis() {
            let next = self.root.path().join("next");
            fs::write(&next, format!("{}# {version}", rate(45))).unwrap();
            fs::rename(next, &self.file).unwrap();
            sleep(pause).await;
        }
    }
}

fn rate(percent: u32) -> String {
    format!("[circuit_breaker.payment]\nfailure_rate = {percent}\n")
}

async fn settle() {
    sleep(Duration::from_millis(1600)).await;
}

fn error() -> Option<String> {
    registry().snapshot().config_error
}

#[tokio::test(start_paused = true)]
async fn the_last_good_settings_hold_while_the_file_is_bad_and_watching_goes_on() {
    let (folder, _watcher) = Folder::watched().await;
    let too_large = "#".repeat(2 << 20);
    let faults = [
        (Some("[circuit_breaker.payment"), "resilience.toml:1"),
        (Some("[circuit_breaker.paymnet]"), "`payment`"),
        (Some(""), "empty"),
        (Some("\u{feff} \r\n"), "empty"),
        (Some(&too_large), "1 MiB"),
        (None, "cannot be read"),
    ];
    for (good, (text, cause)) in (40..).zip(faults) {
        match text {
            Some(text) => fs::write(&folder.file, text).unwrap(),
            None => fs::remove_file(&folder.file).unwrap(),
        }
        sleep(seconds(5)).await;
        assert_eq!(failure_rate(), good);
        assert_mentions(&error().unwrap(), &[cause]);
        folder.save(rate(good + 1)).await;
        assert_eq!((failure_rate(), error()), (good + 1, None));
    }
}

#[tokio::test(start_paused = true)]
async fn undoing_a_bad_edit_clears_the_error() {
    let (folder, _watcher) = Folder::watched().await;
    folder.save(rate(400)).await;
    assert!(error().is_some());
    folder.save(rate(40)).await;
    assert_eq!(error(), None);
}

#[tokio::test(start_paused = true)]
async fn a_slow_save_is_not_applied_until_it_is_whole() {
    let (folder, _watcher) = Folder::watched().await;
    let text = rate(45);
    // On the way it is empty, broken, a table with no values, and `failure_rate = 4`.
    for length in [0, 10, 26, 30, text.len() - 2] {
        fs::write(&folder.file, &text[..length]).unwrap();
        sleep(Duration::from_millis(990)).await;
        assert_eq!((failure_rate(), error()), (40, None), "{:?}", &text[..length]);
    }
    folder.save(text).await;
    assert_eq!((failure_rate(), registry().snapshot().recent_changes.len()), (45, 2));
}

#[tokio::test(start_paused = true)]
async fn a_save_in_progress_at_the_start_is_waited_for() {
    let folder = Folder::new();
    fs::write(&folder.file, rate(4)).unwrap();
    let registry = registry();
    let (watcher, ()) = tokio::join!(registry.watch(&folder.file), async {
        sleep(Duration::from_millis(30)).await;
        fs::write(&folder.file, rate(45)).unwrap();
    });
    watcher.unwrap();
    assert_eq!(failure_rate(), 45);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_replaced_by_rename_is_followed() {
    let (folder, _watcher) = Folder::watched().await;
    for percent in [41, 42] {
        let next = folder.root.path().join("next");
        fs::write(&next, rate(percent)).unwrap();
        fs::rename(next, &folder.file).unwrap();
        settle().await;
        assert_eq!(failure_rate(), percent);
    }
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_kubernetes_symlink_swap_is_followed() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new();
    let root = folder.root.path();
    let publish = |percent: u32| {
        let version = root.join(format!("..{percent}"));
        fs::create_dir(&version).unwrap();
        fs::write(version.join("resilience.toml"), rate(percent)).unwrap();
        symlink(version, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
    };
    publish(40);
    symlink("..data/resilience.toml", &folder.file).unwrap();
    registry().watch(&folder.file).await.unwrap();
    for percent in [41, 42] {
        publish(percent);
        fs::remove_dir_all(root.join(format!("..{}", percent - 1))).unwrap();
        settle().await;
        assert_eq!(failure_rate(), percent);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_of_comments_removes_all_overrides() {
    let (folder, _watcher) = Folder::watched().await;
    folder.save("# No overrides\n").await;
    assert_eq!((failure_rate(), error()), (60, None));
}

#[tokio::test(start_paused = true)]
async fn wrong_keys_and_wrong_names_are_reported_together_and_without_their_consequences() {
    let (folder, _watcher) = Folder::watched().await;
    folder.save("[retry.quote]\n[bulkhead.quotes]\nwait = 5\nqueue = 5").await;
    let error = error().unwrap();
    assert_mentions(&error, &["resilience.toml:1: retry.quote", "resilience.toml:3: bulkhead"]);
    assert_eq!(error.lines().count(), 2, "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_refused_file_is_applied_once_its_name_is_registered() {
    let (folder, _watcher) = Folder::watched().await;
    folder.save("retry.quoter.attempts = 9").await;
    assert!(error().is_some());
    let retry = Retry::builder("quoter").register().unwrap();
    settle().await;
    assert_eq!((retry.snapshot().settings.attempts, error()), (9, None));
}

#[tokio::test(start_paused = true)]
async fn each_distinct_error_is_logged_once() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_ansi(false).with_writer(log.reopen().unwrap());
    // For all threads, since one without a subscriber can switch a log statement off for the rest.
    subscriber.init();
    let (folder, _watcher) = Folder::watched().await;
    for percent in [400, 500, 41, 500] {
        folder.save(rate(percent)).await;
        sleep(seconds(10)).await;
    }
    folder.keep_rewriting(Duration::from_millis(300), seconds(60)).await;
    for text in [rate(41), "\n".to_owned() + &rate(42)] {
        folder.save(text + "[hedge.next]").await;
        sleep(seconds(10)).await;
    }
    let log = fs::read_to_string(log).unwrap();
    let lines: Vec<_> =
        log.lines().filter(|line| line.contains(folder.file.to_str().unwrap())).collect();
    assert_eq!(lines.len(), 8, "{lines:#?}");
    assert_mentions(lines[0], &["ERROR resilience:", "resilience.toml:2", "not 400"]);
    assert_mentions(lines[1], &["ERROR resilience:", "not 500"]);
    assert_mentions(lines[2], &["INFO resilience:", "applied"]);
    assert_mentions(lines[3], &["ERROR resilience:", "not 500"]);
    assert_mentions(lines[4], &["ERROR resilience:", "keeps changing"]);
    assert_mentions(lines[5], &["WARN resilience:", "hedge.next: no hedge has this name"]);
    assert!(lines[6..].iter().all(|line| line.contains("applied")), "{lines:#?}");
}

#[tokio::test(start_paused = true)]
async fn stopping_ends_the_watch_and_keeps_the_settings() {
    let (folder, watcher) = Folder::watched().await;
    watcher.stop().await;
    folder.save(rate(41)).await;
    assert_eq!(failure_rate(), 40);
}

#[tokio::test(start_paused = true)]
async fn a_bad_or_missing_file_at_the_start_is_an_error_and_is_not_watched() {
    let folder = Folder::new();
    let start = async || registry().watch(&folder.file).await.unwrap_err().to_string();
    assert_mentions(&start().await, &["cannot be read"]);
    folder.save(rate(400)).await;
    assert_mentions(&start().await, &["resilience.toml:2"]);
    folder.save(rate(40)).await;
    assert_eq!(failure_rate(), 60);
}

#[tokio::test(start_paused = true)]
async fn an_empty_file_at_the_start_overrides_nothing() {
    let folder = Folder::new();
    folder.save("").await;
    registry().watch(&folder.file).await.unwrap();
    settle().await;
    assert_eq!((failure_rate(), error()), (60, None));
    folder.save(rate(40)).await;
    assert_eq!(failure_rate(), 40);
}

#[tokio::test(start_paused = true)]
async fn an_empty_file_is_accepted_only_while_an_empty_one_is_in_force() {
    let folder = Folder::new();
    folder.save("").await;
    registry().watch(&folder.file).await.unwrap();
    folder.save(rate(400)).await;
    assert!(error().is_some());
    folder.save("").await;
    assert_eq!(error(), None);

    for text in [rate(40), rate(400), String::new()] {
        folder.save(text).await;
    }
    assert_mentions(&error().unwrap(), &["empty"]);
    assert_eq!(failure_rate(), 40);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_never_stands_still_is_an_error_until_it_does() {
    let (folder, _watcher) = Folder::watched().await;
    folder.keep_rewriting(Duration::from_millis(300), seconds(9)).await;
    assert_eq!(error(), None);
    folder.keep_rewriting(Duration::from_millis(300), seconds(3)).await;
    assert_mentions(&error().unwrap(), &["resilience.toml", "keeps changing"]);
    assert_eq!(failure_rate(), 40);
    sleep(seconds(2)).await;
    assert_eq!((failure_rate(), error()), (45, None));
}

#[tokio::test(start_paused = true)]
async fn two_writers_that_undo_each_other_are_an_error() {
    let (folder, _watcher) = Folder::watched().await;
    for percent in [45, 40].repeat(10) {
        fs::write(&folder.file, rate(percent)).unwrap();
        sleep(Duration::from_millis(700)).await;
    }
    assert_mentions(&error().unwrap(), &["keeps changing"]);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_never_stands_still_does_not_hold_up_the_start_for_ever() {
    let (folder, registry) = (Folder::new(), registry());
    let writer = folder.keep_rewriting(Duration::from_millis(20), seconds(12));
    let ((), watcher) = tokio::join!(writer, registry.watch(&folder.file));
    assert_mentions(&watcher.unwrap_err().to_string(), &["keeps changing"]);
}

#[tokio::test(start_paused = true)]
async fn a_file_for_the_next_release_is_applied_at_the_start_and_later() {
    let folder = Folder::new();
    let next_release = "[bulkhead.thumbnails]\nmax = 7";
    folder.save(rate(40) + next_release).await;
    registry().watch(&folder.file).await.unwrap();
    assert_eq!((failure_rate(), error()), (40, None));
    folder.save(rate(41) + next_release).await;
    assert_eq!((failure_rate(), error()), (41, None));
    assert_mentions(&registry().snapshot().unknown_names[0], &[":3: bulkhead.thumbnails: "]);
    let thumbnails = Bulkhead::builder("thumbnails").register().unwrap();
    assert_eq!(thumbnails.snapshot().settings.max, 7);
}

#[tokio::test(start_paused = true)]
async fn a_policy_or_setting_that_this_release_lacks_refuses_the_file() {
    let (folder, _watcher) = Folder::watched().await;
    for (text, cause) in
        [("[cache.x]\nsize = 1", "no such policy"), ("novelty = 1", "no such setting")]
    {
        folder.save(rate(41) + text).await;
        assert_mentions(&error().unwrap(), &[cause]);
        assert_eq!(failure_rate(), 40);
    }
}

/// On real time, as a paused clock stands still while the pool has work.
#[test]
fn a_change_applies_while_the_blocking_pool_is_full() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().max_blocking_threads(1).build().unwrap().block_on(async {
        let (folder, _watcher) = Folder::watched().await;
        let (_release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        fs::write(&folder.file, rate(41)).unwrap();
        let applied = async {
            while failure_rate() != 41 {
                sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(seconds(30), applied).await.unwrap();
    });
}

#[test]
fn a_large_file_is_not_judged_on_the_runtimes_thread() {
    const TABLES: u64 = 5000;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let (folder, _watcher) = runtime.block_on(Folder::watched());
    let tables: Vec<_> = (0..TABLES).map(|n| format!("[retry.r{n}]\nattempts = 0\n")).collect();
    let here = allocation_counter::measure(|| runtime.block_on(folder.save(tables.concat())));
    assert!(error().is_some());
    assert!(here.count_total < TABLES / 10, "{} allocations", here.count_total);
}

#[tokio::test(start_paused = true)]
async fn a_refused_file_is_judged_once() {
    let (folder, _watcher) = Folder::watched().await;
    for (text, newcomer) in [("[retry.quote]", None), ("retry.quotes.attempts = 0", Some("new"))] {
        folder.save(text).await;
        assert!(error().is_some());
        // This clears the error, which another judgement would bring back.
        crate::configure("");
        let _no_help = newcomer.map(|name| Retry::builder(name).register().unwrap());
        sleep(seconds(10)).await;
        assert_eq!(error(), None, "{text}");
    }
}
