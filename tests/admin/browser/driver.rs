//! What a reader can do and see.

use std::cell::OnceCell;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::session::Session;
use crate::support::{Server, StillClock, TOKEN, isolate, still_clock};

pub const FIRST: &str = "#list > details:first-child";
pub const OPENED: &str = "#list > details[open]";

const PATIENCE: Duration = Duration::from_secs(45);
/// The protocol's fixed name for an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser<'a> {
    session: &'a Session,
    is_phone: bool,
    clock: OnceCell<StillClock>,
}

/// Runs `test` on a desktop and then on a phone, each time with a fresh registry.
///
/// Time must be paused. Once a page is open it moves only by `pass`, so a slow browser misses nothing.
pub async fn at_both_sizes(test: impl AsyncFn(&Browser<'_>)) {
    let starting = still_clock();
    let session = Session::take().await;
    // A test that failed has left its page open, and its errors in the log.
    session.post("/url", json!({ "url": "about:blank" })).await;
    session.post("/se/log", json!({ "type": "browser" })).await;
    drop(starting);
    for is_phone in [false, true] {
        println!("on a phone: {is_phone}");
        let _isolation = isolate();
        let browser = Browser { session: &session, is_phone, clock: OnceCell::new() };
        tokio::select! {
            () = test(&browser) => {}
            _ = alarm(3 * PATIENCE) => panic!("the test is stuck"),
        }
        browser.assert_tidy().await;
        browser.go_to("about:blank").await;
    }
}

impl Browser<'_> {
    pub async fn visit(&self, server: &Server) {
        self.open(&server.url("/")).await;
    }

    pub async fn open(&self, url: &str) {
        self.clock.get_or_init(still_clock);
        let (width, height) = if self.is_phone { (360, 740) } else { (1400, 900) };
        self.resize(width, height).await;
        self.go_to(url).await;
        self.see("#verdict", "").await;
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let screen = json!({
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": self.is_phone
        });
        self.session.devtools("Emulation.setDeviceMetricsOverride", screen).await;
    }

    async fn go_to(&self, url: &str) {
        self.session.post("/url", json!({ "url": url })).await;
    }

    /// Does something in a second tab, and comes back.
    pub async fn in_another_tab(&self, errand: impl AsyncFnOnce()) {
        let first = self.session.tab().await;
        let second = self.session.post("/window/new", json!({ "type": "tab" })).await;
        self.session.post("/window", json!({ "handle": second["handle"] })).await;
        errand().await;
        self.go_to("about:blank").await;
        self.session.post("/window", json!({ "handle": first })).await;
    }

    /// The value of a JavaScript expression, in which `$` finds an element and `$$` all of them.
    pub async fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (css) => document.querySelector(css);
             const $$ = (css) => [...document.querySelectorAll(css)];
             return {expression};"
        );
        self.session.post("/execute/sync", json!({ "script": script, "args": [] })).await
    }

    /// The text of the first element that matches, or none.
    pub async fn text(&self, css: &str) -> String {
        let text = self.eval(&format!("$({})?.textContent ?? ''", json!(css))).await;
        text.as_str().unwrap().to_owned()
    }

    /// Leaves the page to its own polling meanwhile.
    pub async fn wait_until(&self, condition: &str) {
        let deadline = Instant::now() + PATIENCE;
        while self.eval(condition).await != true {
            let page = async || self.eval("document.body.innerText").await;
            assert!(Instant::now() < deadline, "never true: {condition}\n{}", page().await);
            breathe().await;
        }
    }

    /// Waits until the first element that matches is visible and shows this text. The page is told
    /// that its tab has come to the front, which saves waiting for its next poll.
    pub async fn see(&self, css: &str, text: &str) {
        let prompt = "(document.dispatchEvent(new Event('visibilitychange')), false)";
        self.wait_until(&format!("{} || {prompt}", shows(css, text))).await;
    }

    /// The same, with no help.
    pub async fn see_in_time(&self, css: &str, text: &str) {
        self.wait_until(&shows(css, text)).await;
    }

    pub async fn click(&self, css: &str) {
        let element = self.find(css).await;
        self.session.post(&format!("/element/{element}/click"), json!({})).await;
    }

    pub async fn type_in(&self, css: &str, text: &str) {
        let element = self.find(css).await;
        self.session.post(&format!("/element/{element}/clear"), json!({})).await;
        self.session.post(&format!("/element/{element}/value"), json!({ "text": text })).await;
    }

    /// Hovers, or on a phone taps, this far to the right of an element's middle.
    pub async fn point_at(&self, css: &str, right: i32) {
        let origin = json!({ ELEMENT: self.find(css).await });
        // Scrolling is announced with the next frame.
        self.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))").await;
        let mut steps =
            vec![json!({ "type": "pointerMove", "origin": origin, "x": right, "y": 0 })];
        let device = if self.is_phone { "touch" } else { "mouse" };
        if self.is_phone {
            steps.extend(["pointerDown", "pointerUp"].map(|it| json!({ "type": it, "button": 0 })));
        }
        let pointer = json!({
            "type": "pointer", "id": device, "parameters": { "pointerType": device }, "actions": steps
        });
        self.session.post("/actions", json!({ "actions": [pointer] })).await;
    }

    /// Clicks twice on the spot where an element is, and waits in between until `between` is true. Both
    /// clicks carry their own times, so that a busy machine cannot stretch the gap.
    pub async fn double_click(&self, css: &str, between: &str) {
        self.find(css).await;
        let place = self.eval(&format!("$({}).getBoundingClientRect().toJSON()", json!(css))).await;
        let middle = |start: &str, size: &str| {
            place[start].as_f64().unwrap() + place[size].as_f64().unwrap() / 2.0
        };
        let first = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        for time in [first, first + 0.15] {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({
                    "type": kind, "x": middle("x", "width"), "y": middle("y", "height"),
                    "button": "left", "clickCount": 1, "timestamp": time
                });
                self.session.devtools("Input.dispatchMouseEvent", event).await;
            }
            self.wait_until(between).await;
        }
    }

    pub async fn press(&self, key: char) {
        let steps = ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key }));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": steps });
        self.session.post("/actions", json!({ "actions": [keyboard] })).await;
    }

    /// Opens the page, unlocks it, and opens its first row.
    pub async fn operate(&self, server: &Server) {
        self.visit(server).await;
        self.unlock().await;
        self.open_first_row().await;
    }

    pub async fn sign(&self, who: &str, why: &str) {
        self.type_in("[name=by]", who).await;
        self.type_in("[name=reason]", why).await;
    }

    pub async fn open_first_row(&self) {
        self.click(&format!("{FIRST} .title")).await;
        self.see(&format!("{FIRST} .detail"), "Settings").await;
    }

    pub async fn enter_token(&self, token: &str) {
        self.type_in("#token", token).await;
        self.click("#token-dialog .primary").await;
    }

    pub async fn unlock(&self) {
        self.click("#lock").await;
        self.enter_token(TOKEN).await;
        self.see("#lock", "Lock").await;
    }

    /// Clicks a control of the opened row, which brings up its form.
    pub async fn choose(&self, action: &str) {
        self.click(&format!("{OPENED} .detail > .controls [data-action={action}]")).await;
    }

    pub async fn confirm(&self) {
        self.click("#confirm-dialog .primary").await;
    }

    /// Waits until it can be used, and scrolls it out from under the header.
    async fn find(&self, css: &str) -> String {
        self.see(&format!("{css}:not(:disabled)"), "").await;
        self.eval(&format!("$({}).scrollIntoView({{ block: 'center' }})", json!(css))).await;
        let query = json!({ "using": "css selector", "value": css });
        self.session.post("/element", query).await[ELEMENT].as_str().unwrap().to_owned()
    }

    /// What must hold of any page at any time.
    pub async fn assert_tidy(&self) {
        let width = if self.is_phone { 360 } else { 1400 };
        assert!(self.eval("document.documentElement.scrollWidth").await.as_u64().unwrap() <= width);
        let text = self.text("main").await;
        for leak in ["undefined", "NaN", "null", "[object"] {
            assert!(!text.contains(leak), "{text}");
        }
        let overflowing = "$$('.badge').filter((badge) => {
            const label = new Range();
            label.selectNodeContents(badge);
            return badge.getBoundingClientRect().right - label.getBoundingClientRect().right < 9;
        }).map((badge) => badge.textContent)";
        assert_eq!(self.eval(overflowing).await, json!([]));

        // Breaches of the content security policy count too. Failed requests are part of the tests.
        let log = self.session.post("/se/log", json!({ "type": "browser" })).await;
        for entry in log.as_array().unwrap() {
            assert!(entry["level"] != "SEVERE" || entry["source"] == "network", "{entry}");
        }
    }
}

/// Goes by real time, and does not keep tokio's from skipping ahead.
fn alarm(time: Duration) -> oneshot::Receiver<()> {
    let (ring, alarm) = oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(time);
        ring.send(())
    });
    alarm
}

fn shows(css: &str, text: &str) -> String {
    let (css, text) = (json!(css), json!(text));
    format!("($({css})?.checkVisibility() && $({css}).textContent.includes({text}))")
}

/// The browser lives in real time, also while tokio's is paused.
async fn breathe() {
    spawn_blocking(|| std::thread::sleep(Duration::from_millis(100))).await.unwrap();
}
