//! As much of the W3C driver protocol as the tests of the page need.

use std::process::Stdio;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::task::spawn_blocking;

use crate::support::client;

const PATIENCE: Duration = Duration::from_secs(45);
/// The protocol's fixed name for an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    client: Client,
    session: String,
}

/// Runs `test` in a new headless Chromium, which is closed even if the test panics.
pub async fn in_browser(test: impl AsyncFnOnce(&Browser)) {
    let mut driver = Command::new("chromedriver")
        .arg("--port=0")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("`chromedriver` is on the PATH");
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
    let port = loop {
        let line = lines.next_line().await.unwrap().expect("chromedriver tells its port");
        if let Some((_, port)) = line.split_once("started successfully on port ") {
            break port.trim_end_matches('.').to_owned();
        }
    };

    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --disable-dev-shm-usage \
        --window-size=1400,900";
    let extra_flags = std::env::var("CHROMIUM_FLAGS").unwrap_or_default();
    let args: Vec<_> = flags.split_whitespace().chain(extra_flags.split_whitespace()).collect();
    let capabilities = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
    let mut browser =
        Browser { client: client(), session: format!("http://127.0.0.1:{port}/session") };
    let session =
        browser.post("", json!({ "capabilities": { "alwaysMatch": capabilities } })).await;
    browser.session = format!("{}/{}", browser.session, session["sessionId"].as_str().unwrap());

    let outcome = std::panic::AssertUnwindSafe(async {
        test(&browser).await;
        browser.assert_no_script_errors().await;
    })
    .catch_unwind()
    .await;
    browser.send(Method::DELETE, "", json!({})).await;
    if let Err(panic) = outcome {
        std::panic::resume_unwind(panic);
    }
}

impl Browser {
    pub async fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url })).await;
    }

    /// The value of a JavaScript expression, in which `$` finds an element and `$$` all of them.
    pub async fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (css) => document.querySelector(css);
             const $$ = (css) => [...document.querySelectorAll(css)];
             return {expression};"
        );
        self.post("/execute/sync", json!({ "script": script, "args": [] })).await
    }

    pub async fn wait_until(&self, condition: &str) {
        let deadline = Instant::now() + PATIENCE;
        while self.eval(condition).await != true {
            assert!(
                Instant::now() < deadline,
                "never true: {condition}\n{}",
                self.eval("document.body.innerText").await
            );
            // The browser lives in real time, also when the test has paused tokio's.
            spawn_blocking(|| std::thread::sleep(Duration::from_millis(100))).await.unwrap();
        }
    }

    /// Waits until the first element that matches is visible and shows this text.
    pub async fn see(&self, css: &str, text: &str) {
        let (css, text) = (json!(css), json!(text));
        self.wait_until(&format!(
            "$({css})?.checkVisibility() && $({css}).textContent.includes({text})"
        ))
        .await;
    }

    pub async fn click(&self, css: &str) {
        self.post(&format!("{}/click", self.find(css).await), json!({})).await;
    }

    pub async fn type_in(&self, css: &str, text: &str) {
        let element = self.find(css).await;
        self.post(&format!("{element}/clear"), json!({})).await;
        self.post(&format!("{element}/value"), json!({ "text": text })).await;
    }

    pub async fn emulate_phone(&self) {
        let params = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true });
        let command = json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params });
        self.post("/goog/cdp/execute", command).await;
    }

    async fn find(&self, css: &str) -> String {
        self.see(css, "").await;
        let found = self.post("/element", json!({ "using": "css selector", "value": css })).await;
        format!("/element/{}", found[ELEMENT].as_str().unwrap())
    }

    /// Breaches of the content security policy count too. Failed requests are part of the tests.
    async fn assert_no_script_errors(&self) {
        let log = self.post("/se/log", json!({ "type": "browser" })).await;
        for entry in log.as_array().unwrap() {
            assert!(entry["level"] != "SEVERE" || entry["source"] == "network", "{entry}");
        }
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, body).await
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> Value {
        let request = self.client.request(method, format!("{}{path}", self.session));
        let response = request.json(&body).send().await.unwrap();
        let status = response.status();
        let mut answer: Value = response.json().await.unwrap();
        assert!(status.is_success(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }
}
