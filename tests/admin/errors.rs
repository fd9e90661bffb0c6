//! The text of an error is users' data: only the token shows it.

use resilience_core::admin::Admin;
use resilience_core::registry;

use crate::support::{Ask, Server, TOKEN, breaker, isolate, pass, still_clock};

const ERROR: &str = "no account for Ann Smith";

fn fail(name: &str) {
    let breaker = breaker(name);
    (0..2).for_each(|_| breaker.try_acquire().unwrap().failure_with(ERROR));
}

#[tokio::test]
async fn no_route_shows_an_error_without_the_token() {
    let _isolation = isolate();
    let with_token = Server::start().await;
    let without_token = Server::of(Admin::new(registry()).router()).await;
    fail("db");
    for path in ["/", "/view", "/status", "/history", "/health", "/metrics"] {
        for request in [with_token.get(path), without_token.get(path).bearer_auth(TOKEN)] {
            let text = request.response().await.text().await.unwrap();
            assert!(!text.contains(ERROR), "{path}: {text}");
        }
    }
    assert_eq!(with_token.instance("circuit_breaker", "db").await["stats"]["cause"], "errors");

    let status = with_token.get("/status").bearer_auth(TOKEN).ok().await;
    assert_eq!(status["instances"][0]["stats"]["error"], ERROR);
    assert_eq!(status["recent_changes"][0]["error"], ERROR);
}

#[tokio::test]
async fn not_even_the_token_shows_a_secret_in_an_error() {
    let _isolation = isolate();
    let (server, breaker) = (Server::start().await, breaker("db"));
    (0..2).for_each(|_| breaker.try_acquire().unwrap().failure_with("refused password=sesame"));
    let status = server.get("/status").bearer_auth(TOKEN).ok().await.to_string();
    assert!(status.contains("refused password=…") && !status.contains("sesame"), "{status}");
}

#[tokio::test(start_paused = true)]
async fn the_event_stream_has_an_error_only_with_the_token() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    let reader = server.get("/events").response().await;
    let operator = server.get("/events").bearer_auth(TOKEN).response().await;
    fail("db");
    pass(21).await;
    let (read, operated) = (reader.text().await.unwrap(), operator.text().await.unwrap());
    assert!(read.contains("state_changed") && !read.contains(ERROR), "{read}");
    assert!(operated.contains(&format!(r#""error":"{ERROR}""#)), "{operated}");
}
