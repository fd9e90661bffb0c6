//! `Unavailable` as an axum response.

use std::future::pending;
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use axum::routing::get;
use resilience_core::{
    Unavailable, UnavailableKind, bulkhead, circuit_breaker, rate_limit, registry, testing, timeout,
};

use crate::{client, serve};

#[circuit_breaker(name = "secret-breaker", window = 1, cooldown = "1h")]
#[timeout(name = "secret-timeout", after = "1ms")]
async fn hangs() -> Result<(), Unavailable> {
    pending().await
}

#[rate_limit(name = "secret-rate", rate = 1, per = "1h")]
async fn limited() -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(name = "secret-pool", max = 1)]
async fn pooled() -> Result<(), Unavailable> {
    Ok(())
}

#[tokio::test]
async fn each_refusal_has_its_status_and_names_nothing() {
    let _isolation = testing::isolate();
    let app = Router::new()
        .route("/hangs", get(hangs))
        .route("/limited", get(limited))
        .route("/pooled", get(pooled));
    let url = serve(app).await;
    let _only_permit = registry().bulkhead("secret-pool").unwrap().try_acquire().unwrap();

    for (path, status, has_wait) in [
        ("hangs", 504, false),
        ("hangs", 503, true),
        ("limited", 200, false),
        ("limited", 429, true),
        ("pooled", 503, false),
    ] {
        let response = client().get(format!("{url}/{path}")).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
        let wait = resilience_core::http::requested_delay(response.headers());
        assert_eq!(wait.is_some_and(|wait| wait.as_secs() > 3000), has_wait, "{path}");
        let sent = format!("{:?}", response.headers()) + &response.text().await.unwrap();
        assert!(!sent.contains("secret"), "{sent}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_after_the_body_ran_never_invites_the_client_to_repeat() {
    #[resilience_core::retry]
    #[rate_limit(rate = 1, per = "1h")]
    async fn fails_once() -> anyhow::Result<()> {
        anyhow::bail!("the connection broke")
    }
    let _isolation = testing::isolate();
    let real: Unavailable = fails_once().await.unwrap_err().downcast().unwrap();
    let made =
        [UnavailableKind::CircuitOpen, UnavailableKind::BulkheadFull, UnavailableKind::Drill]
            .map(|kind| testing::unavailable(kind, "any").may_have_run(true).build());
    for refusal in made.into_iter().chain([real]) {
        assert_eq!(tonic::Status::from(refusal.clone()).code(), tonic::Code::Internal);
        assert_eq!(refusal.into_response().status(), 500);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_answers_a_cost_above_the_rate_with_a_status_that_is_not_retried() {
    #[rate_limit(rate = 10, wait = "1m", cost = tokens)]
    async fn complete(tokens: i64) -> Result<(), Unavailable> {
        Ok(())
    }
    let _isolation = testing::isolate();
    let refused = complete(11).await.unwrap_err();
    let response = refused.clone().into_response();
    assert_eq!((response.status().as_u16(), response.headers().get("retry-after")), (400, None));
    let status = tonic::Status::from(refused);
    assert_eq!((status.code(), status.metadata().len()), (tonic::Code::InvalidArgument, 0));
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_rounded_up() {
    let _isolation = testing::isolate();
    hangs().await.unwrap_err();
    for (millis, seconds) in [(0, "3600"), (1, "3600"), (999, "3599"), (3_598_999, "1")] {
        tokio::time::advance(Duration::from_millis(millis)).await;
        assert_eq!(hangs().await.into_response().headers()["retry-after"], seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn middleware_finds_the_refusal_in_the_extensions() {
    let _isolation = testing::isolate();
    let response = hangs().await.into_response();
    assert_eq!(response.extensions().get::<Unavailable>().unwrap().name(), "secret-timeout");
}
