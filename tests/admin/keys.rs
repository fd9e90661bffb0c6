//! Keys are users' data: only the token shows them.

use resilience_core::admin::Admin;
use resilience_core::{Bulkhead, CircuitBreaker, RateLimit, registry};
use serde_json::json;

use crate::support::{
    Ask, HOSTILE, Server, TOKEN, isolate, keyed_breaker, still_clock, succeed, trip,
};

#[tokio::test]
async fn labelled_keys_are_shown_to_all_as_text_and_no_others() {
    let _isolation = isolate();
    let server = Server::start().await;
    let hosts = CircuitBreaker::builder("hosts").keyed().key_labels(1).register().unwrap();
    succeed(&hosts.for_key(HOSTILE), 2);
    succeed(&hosts.for_key("private.example"), 1);

    let status = server.get("/status").ok().await;
    let mut instances = status["instances"].as_array().unwrap().iter();
    let labelled = &instances.find(|it| it["name"] == "hosts").unwrap()["labelled_keys"];
    assert_eq!(
        (&labelled[0]["key"], &labelled[0]["stats"]["successes"]),
        (&json!(HOSTILE), &json!(2))
    );
    for path in ["/view", "/status", "/metrics"] {
        let text = server.get(path).response().await.text().await.unwrap();
        assert!(!text.contains("private.example"), "{path}: {text}");
    }
}

#[tokio::test]
async fn no_key_is_shown_without_the_token() {
    let _isolation = isolate();
    let with_token = Server::start().await;
    let without_token = Server::of(Admin::new(registry()).router()).await;
    trip(&keyed_breaker("hooks").for_key("private.example"));

    let keys = "/keys?policy=circuit_breaker&name=hooks";
    for path in ["/", "/view", "/status", "/history", "/health", "/metrics", keys] {
        for request in [with_token.get(path), without_token.get(path).bearer_auth(TOKEN)] {
            let text = request.response().await.text().await.unwrap();
            assert!(!text.contains("private.example"), "{path}: {text}");
        }
    }
    with_token.get(keys).refused(401).await;
    assert_eq!(with_token.get("/status").ok().await["recent_changes"][0]["keyed"], true);

    let status = with_token.get("/status").bearer_auth(TOKEN).ok().await;
    assert_eq!(status["recent_changes"][0]["key"], "private.example");
}

#[tokio::test]
async fn the_list_is_bounded_and_starts_with_the_worst() {
    let _isolation = isolate();
    let (server, hooks) = (Server::start().await, keyed_breaker(HOSTILE));
    (0..1000).for_each(|key| succeed(&hooks.for_key(key), 1));
    trip(&hooks.for_key(format!("z {HOSTILE}")));
    let search = async |contains| {
        let query = [("policy", "circuit_breaker"), ("name", HOSTILE), ("contains", contains)];
        let url = reqwest::Url::parse_with_params(&server.url("/keys"), query).unwrap();
        server.get(&format!("/keys?{}", url.query().unwrap())).bearer_auth(TOKEN).ok().await
    };

    let all = search("").await;
    assert_eq!(all["total"], 1001);
    assert_eq!(all["keys"].as_array().unwrap().len(), 100);
    assert_eq!(all["keys"][0], json!({ "key": format!("z {HOSTILE}"), "state": "open" }));
    let one = json!({ "total": 1, "keys": [{ "key": "999", "state": "closed" }] });
    assert_eq!(search("999").await, one);
}

#[tokio::test(start_paused = true)]
async fn bulkheads_and_rate_limits_list_their_busiest_key_first() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    let pool = Bulkhead::builder("tenants").max(5).keyed().register().unwrap();
    let limit = RateLimit::builder("tenants").rate(5).keyed().register().unwrap();
    let _permits = ["a", "b", "b"].map(|key| {
        limit.for_key(key).try_acquire().unwrap();
        pool.for_key(key).try_acquire().unwrap()
    });

    let keys = |query: &str| server.get(&format!("/keys?{query}")).bearer_auth(TOKEN);
    let in_flight = json!([{ "key": "b", "in_flight": 2 }, { "key": "a", "in_flight": 1 }]);
    assert_eq!(keys("policy=bulkhead&name=tenants").ok().await["keys"], in_flight);
    let available = json!([{ "key": "b", "available": 3 }, { "key": "a", "available": 4 }]);
    assert_eq!(keys("policy=rate_limit&name=tenants").ok().await["keys"], available);

    assert!(keys("policy=bulkhead&name=typo").refused(404).await.contains("`typo`"));
    assert!(keys("policy=timeout&name=tenants").refused(400).await.contains("rate_limit"));
}
