//! A server to test, and the outages to test it with.

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use axum::Router;
use futures_util::future::join_all;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use resilience_core::admin::Admin;
use resilience_core::testing::{self, Isolation};
use resilience_core::{CircuitBreaker, Config, State, Timing, bulkhead, registry};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{advance, timeout};

pub const TOKEN: &str = "correct horse";
pub const HOSTILE: &str = "../a/b?c#d \"q\" 'r'\n</script><img src=x onerror=alert(1)> %2F é";

/// A declaration error, until the configuration supplies `max`.
#[bulkhead(name = "unsized")]
pub async fn unsized_call() -> std::io::Result<()> {
    Ok(())
}

pub fn configure(text: &str) -> Result<(), resilience_core::ConfigError> {
    registry().configure(Config::from_toml(&format!("bulkhead.unsized.max = 1\n{text}"))?)
}

/// A fresh registry with no declaration error.
pub fn isolate() -> Isolation {
    let isolation = testing::isolate();
    configure("").unwrap();
    isolation
}

pub fn admin() -> Admin {
    Admin::new(registry()).token(TOKEN).unwrap()
}

pub fn client() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

pub struct Server {
    pub address: SocketAddr,
    client: Client,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Server {
    /// The admin router alone, with a token.
    pub async fn start() -> Self {
        Self::of(admin().router()).await
    }

    pub async fn of(app: Router) -> Self {
        Self::at(([127, 0, 0, 1], 0).into(), app).await
    }

    pub async fn at(address: SocketAddr, app: Router) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        let serving = axum::serve(listener, app).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        let task = tokio::spawn(async { serving.await.unwrap() });
        Self { address, client: client(), stop, task }
    }

    /// Begins a graceful shutdown, which has ended when the task has.
    pub fn shut_down(self) -> JoinHandle<()> {
        self.stop.send(()).unwrap();
        self.task
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url(path))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(self.url(path))
    }

    /// A control, without the token.
    pub fn control(&self, name: &str, action: &str) -> RequestBuilder {
        self.post("/control").json(&json!({ "name": name, "action": action }))
    }

    pub async fn instance(&self, policy: &str, name: &str) -> Value {
        let status = self.get("/status").ok().await;
        let mut instances = status["instances"].as_array().unwrap().iter();
        instances.find(|found| found["policy"] == policy && found["name"] == name).unwrap().clone()
    }
}

pub trait Ask {
    async fn response(self) -> Response;
    async fn code(self) -> StatusCode;
    /// The JSON of an answer that must be 200.
    async fn ok(self) -> Value;
    /// The message of an answer that must have this status.
    async fn refused(self, code: u16) -> String;
}

impl Ask for RequestBuilder {
    async fn response(self) -> Response {
        self.send().await.unwrap()
    }

    async fn code(self) -> StatusCode {
        self.response().await.status()
    }

    async fn ok(self) -> Value {
        let response = self.response().await;
        assert_eq!(response.status(), 200);
        response.json().await.unwrap()
    }

    async fn refused(self, code: u16) -> String {
        let response = self.response().await;
        assert_eq!(response.status(), code);
        response.json::<Value>().await.unwrap()["error"].as_str().unwrap().to_owned()
    }
}

/// While it lives, paused time moves only by [`pass`]. Otherwise tokio would skip ahead whenever
/// the test waits for a socket; it does not while a blocking task runs.
pub struct StillClock {
    _release: mpsc::Sender<()>,
}

pub fn still_clock() -> StillClock {
    let (release, released) = mpsc::channel();
    // Time runs again in the end, so that a test which waits in vain reaches its timeout.
    tokio::task::spawn_blocking(move || released.recv_timeout(Duration::from_secs(300)));
    StillClock { _release: release }
}

/// Moves paused time on, a second at a time, and lets the tasks that are due run.
pub async fn pass(seconds: u64) {
    for _ in 0..seconds {
        advance(Duration::from_secs(1)).await;
        tokio::task::yield_now().await;
    }
}

const COOLDOWN: Duration = Duration::from_secs(30);

/// A breaker that two failures open for half a minute.
pub fn breaker(name: &str) -> CircuitBreaker {
    CircuitBreaker::builder(name).window(2).cooldown(COOLDOWN).register().unwrap()
}

pub fn keyed_breaker(name: &str) -> CircuitBreaker {
    CircuitBreaker::builder(name).window(2).cooldown(COOLDOWN).keyed().register().unwrap()
}

pub fn trip(breaker: &CircuitBreaker) {
    while let Ok(permit) = breaker.try_acquire() {
        permit.failure();
    }
}

/// Waits out the longest cooldown, and fails the trial that follows.
pub async fn fail_trial(breaker: &CircuitBreaker) {
    advance(Duration::from_secs(4000)).await;
    trip(breaker);
}

/// Calls that are admitted, and then dropped by their callers.
pub fn give_up(breaker: &CircuitBreaker, calls: usize) {
    (0..calls).for_each(|_| drop(breaker.try_acquire().unwrap()));
}

pub fn succeed(breaker: &CircuitBreaker, calls: usize) {
    (0..calls).for_each(|_| breaker.try_acquire().unwrap().success());
}

pub fn be_refused(breaker: &CircuitBreaker, calls: usize) {
    (0..calls).for_each(|_| assert!(breaker.try_acquire().is_err()));
}

/// Calls that get no answer until their callers drop them, for as long as it takes to reach `state`.
pub async fn hang_until(breaker: &CircuitBreaker, state: State) {
    // Successes can only be missed once there have been some.
    succeed(breaker, 10 - usize::try_from(breaker.snapshot().successes.min(10)).unwrap());
    for _ in 0..20 {
        let call = || breaker.call(std::future::pending::<std::io::Result<()>>());
        join_all((0..3).map(|_| timeout(Duration::from_secs(2), call()))).await;
        if breaker.state() == state {
            return;
        }
    }
    panic!("never {state}");
}

/// A breaker that has just closed after refusing a herd. Time must be paused.
pub async fn ramping(name: &str) -> CircuitBreaker {
    let breaker = CircuitBreaker::builder(name).hang(Timing::Off).register().unwrap();
    trip(&breaker);
    be_refused(&breaker, 500);
    advance(Duration::from_secs(1)).await;
    succeed(&breaker, 2);
    breaker
}

/// Takes every slot of a ramp for a second, and gives up, which keeps it going as it is.
pub async fn crowd(breaker: &CircuitBreaker) {
    let permits: Vec<_> = std::iter::from_fn(|| breaker.try_acquire().ok()).take(100).collect();
    pass(1).await;
    drop(permits);
}
