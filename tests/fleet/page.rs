//! The fleet on the admin router.

use resilience_core::{Mode, State};
use serde_json::{Value, json};

use crate::support::page::Page;
use crate::support::replica::Replica;
use crate::support::server::Server;
use crate::support::{ms, throughout, until};

fn order(action: &str, reach: Option<&str>) -> Value {
    json!({ "name": "search", "action": action, "reach": reach })
}

fn state(replica: &Replica) -> State {
    replica.breaker("search").state()
}

fn says(answer: &Value, words: &str) -> bool {
    answer.to_string().contains(words)
}

#[test]
#[ignore = "needs a server"]
fn a_control_is_local_unless_it_asks_for_the_fleet() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 2);
    let page = Page::of(&replicas[0]);
    let reach = || page.read("/status")["fleet"]["controls"]["search"].take();

    assert_eq!(page.post("/control", &json!({ "name": "search", "action": "disable" })).0, 200);
    assert_eq!(reach(), "replica");
    throughout(ms(1000), || state(&replicas[1]) == State::Closed);

    assert_eq!(page.post("/control", &order("force_open", Some("fleet"))).1["to"], "forced_open");
    assert_eq!(reach(), "fleet");
    until(|| state(&replicas[1]) == State::ForcedOpen);
    let (mut reset, other) = (order("reset", Some("fleet")), Page::of(&replicas[1]));
    (reset["by"], reset["reason"]) = ("ana".into(), "the index is built".into());
    assert_eq!(page.post("/control", &reset).0, 200);
    until(|| state(&replicas[1]) == State::Closed);
    until(|| {
        ["ana", "the index is built"].iter().all(|it| says(&other.read("/view")["changes"], it))
    });

    let on_key = json!({ "name": "hosts", "key": "a", "action": "disable", "reach": "fleet" });
    assert_eq!(page.post("/control", &on_key).0, 400);
    assert_eq!(page.post("/control", &order("disable", Some("all"))).0, 400);
    replicas[0].leave();
    assert_eq!(page.post("/control", &order("disable", Some("fleet"))).0, 400);
    assert!(page.read("/status").get("fleet").is_none());
    assert!(!says(&page.read("/view"), "The whole fleet"));
}

#[test]
#[ignore = "needs a server"]
fn a_confirmation_is_stale_once_another_replica_has_given_a_control() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 2);
    let page = Page::of(&replicas[0]);
    let mut reset = order("reset", Some("fleet"));
    reset["version"] = replicas[0].breaker("search").snapshot().version.into();

    replicas[1].hold("search", Mode::ForcedOpen).unwrap();
    assert_eq!(page.post("/control", &reset).0, 409);
    throughout(ms(600), || replicas.iter().all(|it| state(it) == State::ForcedOpen));

    reset["version"] = replicas[0].breaker("search").snapshot().version.into();
    assert_eq!(page.post("/control", &reset).1["to"], "closed");
}

#[test]
#[ignore = "needs a server"]
fn an_attempt_whose_client_hangs_up_gets_its_true_fate() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 1);
    let page = Page::of(&replicas[0]);

    server.signal("STOP");
    let request = page.request("/control?attempt=1", &order("disable", Some("fleet")));
    let _ = page.send(request.timeout(ms(200)));
    let fate = || page.post("/withdraw?attempt=1", &json!({})).1["fate"].take();
    fate();
    server.signal("CONT");
    until(|| fate() != "under_way");
    let expected = if fate() == "applied" { State::Disabled } else { State::Closed };
    throughout(ms(600), || state(&replicas[0]) == expected);
}

#[test]
#[ignore = "needs a server"]
fn a_replica_that_is_alone_says_so_and_refuses_a_control_for_the_fleet() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 1);
    let page = Page::of(&replicas[0]);
    server.signal("STOP");
    until(|| !replicas[0].is_connected());

    let (address, cause) = (server.address.to_string(), "did not answer");
    for path in ["/view", "/status"] {
        let (locked, unlocked) = (page.read(path), page.read_unlocked(path));
        assert!(!says(&locked, &address) && !says(&locked, cause), "{locked}");
        assert!(says(&unlocked, &address), "{unlocked}");
        // Had it asked the server, the problem would be the missing list.
        assert!(!says(&unlocked, "did not list"), "{unlocked}");
    }
    until(|| says(&page.read_unlocked("/view")["banner"], cause));
    assert_eq!(page.read("/view")["banner"]["summary"], "Cut off from the fleet");
    assert_eq!(page.post("/control?attempt=1", &order("disable", Some("fleet"))).0, 503);
    assert_eq!(page.post("/withdraw?attempt=1", &json!({})).1["fate"], "not_applied");

    server.signal("CONT");
    until(|| page.read("/status")["fleet"]["has_problem"] == false);
    assert_eq!(state(&replicas[0]), State::Closed);
}

#[test]
#[ignore = "needs a server"]
fn another_format_is_in_the_banner() {
    let server = Server::start();
    server.run(&["ZADD", "resilience:{shop}:formats", &server.now().to_string(), "3"]);
    let replica = Replica::join(&server.url());
    let page = Page::of(&replica);
    until(|| page.read("/view")["banner"]["summary"] == "Fleet problem");
    assert!(says(&page.read_unlocked("/view")["banner"], "format 3"));
}

#[test]
#[ignore = "needs a server"]
fn of_200_replicas_the_page_names_a_few_and_counts_all() {
    let server = Server::start();
    let replica = Replica::several(&server.url(), 1).remove(0);
    let page = Page::of(&replica);
    for number in 1..200 {
        let id = format!("web-{number:03}");
        let probing = if number == 7 { vec!["payment"] } else { Vec::new() };
        let profile = json!({ "name": id, "breakers": { "payment": "open" }, "probing": probing });
        server.run(&["HSET", "resilience:{shop}:2:profiles", &id, &profile.to_string()]);
    }
    // They are heard, all but the last, for as long as the test takes.
    let read = |path: &str| {
        let [heard, silent] = [0, 4000].map(|age| (server.now() - age).to_string());
        let ids: Vec<_> = (1..199).map(|number| format!("web-{number:03}")).collect();
        let mut command = vec!["ZADD", "resilience:{shop}:2:replicas", &silent, "web-199"];
        command.extend(ids.iter().flat_map(|id| [&*heard, id]));
        server.run(&command);
        page.read(path)
    };
    until(|| says(&read("/view"), "Replicas: 1 closed, 198 open, 1 silent."));
    until(|| read("/view")["banner"]["summary"] == "1 replica silent");

    let id = read("/view?filter=payment")["rows"][0]["id"].take();
    let view = read(&format!("/view?filter=payment&open={}", id.as_str().unwrap()));
    let (fleet, row) = (&view["fleet"], &view["rows"][0]);
    assert_eq!(fleet["replicas"][0]["is_self"], true);
    assert_eq!(
        fleet["replicas"][1],
        json!({ "name": "web-199", "is_self": false, "is_silent": true })
    );
    assert_eq!(fleet["more"], "and 176 more");
    assert!(says(&row["notes"], r#"["Probing",": ",{"quote":"web-007"}]"#), "{row}");
    assert!(says(&row["detail"]["replicas"], " and 178 more") && !says(&view, "web-100"));

    let status = read("/status");
    let all = status["fleet"]["replicas"].as_array().unwrap();
    let prober = all.iter().find(|it| it["probing"] == json!(["payment"])).unwrap();
    assert_eq!((all.len(), &prober["breakers"]), (200, &json!({ "payment": "open" })));
}
