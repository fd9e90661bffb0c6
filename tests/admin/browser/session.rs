//! One headless Chromium for all tests, which take turns at it.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use reqwest::Client;
use serde_json::{Value, json};

use crate::support::client;

/// A static is never dropped, so the shell cleans up when its input ends, as it does with this
/// process. It leads a process group of its own, which holds the driver and the browser.
const SUPERVISOR: &str = r#"
    folder=$(mktemp -d)
    { TMPDIR=$folder chromedriver --port=0; echo "chromedriver has ended"; } &
    read -r _
    trap '' TERM; kill -- -$$; sleep 1; rm -rf "$folder"
"#;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-dev-shm-usage";

struct Running {
    url: String,
    _supervisor: Child,
}

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

/// One test's turn.
pub struct Session {
    client: Client,
    running: MutexGuard<'static, Option<Running>>,
}

impl Session {
    pub async fn take() -> Self {
        let running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut session = Self { client: client(), running };
        if session.running.is_none() {
            *session.running = Some(start(&session.client).await);
        }
        session
    }

    /// Sends a command of the W3C driver protocol.
    pub async fn post(&self, path: &str, body: Value) -> Value {
        post(&self.client, &format!("{}{path}", self.running.as_ref().unwrap().url), body).await
    }

    pub async fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params })).await
    }

    pub async fn tab(&self) -> Value {
        let url = format!("{}/window", self.running.as_ref().unwrap().url);
        self.client.get(url).send().await.unwrap().json::<Value>().await.unwrap()["value"].take()
    }
}

async fn start(client: &Client) -> Running {
    let mut supervisor = Command::new("bash")
        .args(["-c", SUPERVISOR])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(supervisor.stdout.as_mut().unwrap()).lines().find_map(|line| {
        let line = line.unwrap();
        assert_ne!(line, "chromedriver has ended", "is it on the PATH?");
        Some(line.split_once("started successfully on port ")?.1.trim_end_matches('.').to_owned())
    });
    let sessions = format!("http://127.0.0.1:{}/session", port.unwrap());

    let extra_flags = std::env::var("CHROMIUM_FLAGS").unwrap_or_default();
    let args: Vec<_> = FLAGS.split_whitespace().chain(extra_flags.split_whitespace()).collect();
    let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
    let session =
        post(client, &sessions, json!({ "capabilities": { "alwaysMatch": wanted } })).await;
    let url = format!("{sessions}/{}", session["sessionId"].as_str().unwrap());
    Running { url, _supervisor: supervisor }
}

async fn post(client: &Client, url: &str, body: Value) -> Value {
    let response = client.post(url).json(&body).send().await.unwrap();
    let status = response.status();
    let mut answer: Value = response.json().await.unwrap();
    assert!(status.is_success(), "{url} {body}: {}", answer["value"]["message"]);
    answer["value"].take()
}
