//! The warning for an error that the ready-made rules cannot identify.

use std::future::pending;
use std::time::Duration;

use anyhow::{Result, bail};
use resilience_core::{circuit_breaker, grpc, http, retry, testing};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use crate::logs::Log;

fn warnings(log: &Log) -> Vec<String> {
    log.take().into_iter().filter(|line| line.contains("cannot identify")).collect()
}

#[tokio::test(start_paused = true)]
async fn an_error_made_of_a_string_is_not_repeated_and_each_function_warns_once() {
    #[retry(rules = http::Rules)]
    async fn log_in(attempts: &mut u32) -> Result<()> {
        *attempts += 1;
        bail!("login failed: 401 Unauthorized")
    }
    #[circuit_breaker(rules = grpc::Rules)]
    async fn look_up() -> Result<()> {
        bail!("{}", tonic::Status::not_found("no such user"))
    }
    let (_isolation, log, mut attempts) = (testing::isolate(), Log::start(), 0);
    for _ in 0..2 {
        log_in(&mut attempts).await.unwrap_err();
        look_up().await.unwrap_err();
    }
    assert_eq!(attempts, 2);
    let lines = warnings(&log);
    assert_eq!(lines.len(), 2, "{lines:?}");
    for (line, function) in lines.iter().zip(["::log_in\"", "::look_up\""]) {
        assert!(line.starts_with("WARN") && line.ends_with(function), "{line}");
        assert!(line.contains("error_for_status_ref"), "{line}");
    }
}

#[tokio::test]
async fn a_clients_own_errors_give_no_warning() {
    #[circuit_breaker(rules = http::Rules)]
    async fn pass_on(error: anyhow::Error) -> Result<()> {
        Err(error)
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let hang_up = async { listener.accept().await.unwrap().0.read_u8().await };
    let lost = tokio::join!(client.get(&url).send(), hang_up).0.unwrap_err();
    let late = client.get(&url).timeout(Duration::ZERO).send().await.unwrap_err();
    let garbled = reqwest::Response::from(::http::Response::new("no number")).json::<u32>().await;
    let elapsed = tokio::time::timeout(Duration::ZERO, pending::<()>()).await.unwrap_err();

    let (_isolation, log) = (testing::isolate(), Log::start());
    for error in [lost, late, garbled.unwrap_err()] {
        pass_on(reqwest_middleware::Error::from(error).into()).await.unwrap_err();
    }
    pass_on(elapsed.into()).await.unwrap_err();
    assert_eq!(warnings(&log), [""; 0]);
}
