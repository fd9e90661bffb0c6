//! What a released replica has stored is read by every later release.

use resilience_core::{CircuitBreaker, Holder, Mode, State};

use crate::support::replica::Replica;
use crate::support::server::Server;
use crate::support::until;

fn server_with_format_1() -> Server {
    let server = Server::start();
    for line in include_str!("format_1.txt").lines().filter(|line| !line.starts_with('#')) {
        let line = line.replace("NOW", &server.now().to_string());
        server.run(&line.splitn(4, ' ').collect::<Vec<_>>());
    }
    server
}

fn keys_of_format_1(server: &Server) -> Vec<(Vec<u8>, String)> {
    let mut keys: Vec<String> = server.get(&["KEYS", "resilience:{shop}:1:*"]);
    keys.sort();
    keys.into_iter().map(|key| (server.get(&["DUMP", &key]), key)).collect()
}

fn has_the_controls(server: &Server) -> Replica {
    let replica = Replica::join(&server.url());
    let names = ["shop::mail", "watched", "freed", "lifted", "over"];
    let breakers = replica.run(async move {
        let mode = |name| if name == "freed" { Mode::ForcedOpen } else { Mode::Auto };
        names.map(|name| CircuitBreaker::builder(name).mode(mode(name)).register().unwrap())
    });
    let expected =
        [State::ForcedOpen, State::MetricsOnly, State::Closed, State::Closed, State::Closed];
    until(|| breakers.each_ref().map(CircuitBreaker::state) == expected);
    let Some(Holder::Control { control, left, .. }) =
        replica.breaker("search").snapshot().holder.clone()
    else {
        panic!("no control holds it")
    };
    assert_eq!(
        (control.mode(), control.who(), control.why()),
        (Mode::Disabled, Some("ana"), Some("a \"new\" index"))
    );
    assert!(left.unwrap().as_secs().abs_diff(2_524_608_000 - server.now() / 1000) < 30);
    replica
}

#[test]
#[ignore = "needs a server"]
fn controls_and_spent_tokens_of_format_1_are_imported_and_left_as_they_were() {
    let server = server_with_format_1();
    let before = keys_of_format_1(&server);
    let first = has_the_controls(&server);
    assert!(first.problem().contains("a control reaches only the replicas of its own format"));
    assert!(!first.post(11));
    until(|| first.post(4));

    // A later replica imports the same tokens, and they count once.
    let second = has_the_controls(&server);
    assert!(!second.post(7));
    until(|| second.post(2));
    until(|| server.get(&["EXISTS", "resilience:{shop}:2:controls"]));
    assert_eq!(keys_of_format_1(&server), before);

    first.leave();
    second.leave();
    for (_, key) in &before {
        server.run(&["DEL", key]);
    }
    let third = has_the_controls(&server);
    assert!(!third.post(5));
    until(|| third.post(4));
}

#[test]
#[ignore = "needs a server"]
fn a_control_of_format_1_that_has_been_lifted_is_not_imported_again() {
    let server = server_with_format_1();
    has_the_controls(&server).reset("search");
    let newcomer = Replica::join(&server.url());
    until(|| newcomer.is_connected());
    assert_eq!(newcomer.breaker("search").state(), State::Closed);
}
