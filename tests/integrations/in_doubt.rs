//! The ready-made rules do not repeat a write that may have taken effect.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use resilience_core::{grpc, http, retry};
use tokio::net::TcpListener;
use tonic::{Code, Status};

#[retry(rules = http::Rules, delay = "0s")]
async fn post(url: &str, patience: Duration, attempts: &AtomicU32) -> reqwest::Result<u32> {
    attempts.fetch_add(1, Relaxed);
    let client = reqwest::Client::builder().no_proxy().build()?;
    client.post(url).timeout(patience).send().await?.json().await
}

async fn attempts(url: &str, patience: Duration) -> u32 {
    let attempts = AtomicU32::new(0);
    post(url, patience, &attempts).await.unwrap_err();
    attempts.into_inner()
}

#[tokio::test]
async fn an_http_request_is_repeated_only_if_it_cannot_have_been_served() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let routes = axum::Router::new()
        .route("/slow", axum::routing::post(std::future::pending::<()>))
        .route("/garbled", axum::routing::post(async || "no number"));
    let server = tokio::spawn(axum::serve(listener, routes).into_future());
    let long = Duration::from_secs(60);
    assert_eq!(attempts(&format!("{url}/slow"), Duration::from_millis(20)).await, 1);
    assert_eq!(attempts(&format!("{url}/garbled"), long).await, 1);

    server.abort();
    server.await.unwrap_err();
    assert_eq!(attempts(&url, long).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_grpc_call_that_ran_out_of_time_is_not_repeated() {
    #[retry(rules = grpc::Rules)]
    async fn call(code: Code, attempts: &mut u32) -> Result<(), Status> {
        *attempts += 1;
        Err(Status::new(code, ""))
    }
    for (code, expected) in
        [(Code::DeadlineExceeded, 1), (Code::Cancelled, 1), (Code::Unavailable, 3)]
    {
        let mut attempts = 0;
        call(code, &mut attempts).await.unwrap_err();
        assert_eq!(attempts, expected, "{code}");
    }
}
