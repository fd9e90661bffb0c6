//! What a released replica has stored is read by every later release.

use std::collections::BTreeMap;

use resilience_core::{CircuitBreaker, Holder, Mode, Reason, State};

use crate::support::replica::{Replica, set_down};
use crate::support::server::Server;
use crate::support::{service, until};

const CONTROLS: &str = "resilience:{shop}:1:controls";

fn server_with_format_1() -> Server {
    let server = Server::start();
    for line in include_str!("format_1.txt").lines().filter(|line| !line.starts_with('#')) {
        let line = line.replace("NOW", &server.now().to_string());
        server.run(&line.splitn(4, ' ').collect::<Vec<_>>());
    }
    server
}

#[test]
#[ignore = "needs a server"]
fn controls_of_format_1_apply_and_are_written_back_as_they_were() {
    let server = server_with_format_1();
    let stored = || server.get::<BTreeMap<String, String>>(&["HGETALL", CONTROLS]);
    let mut newest = stored();
    newest.remove("1767225604000-5f0c1e7a9b3d2468:lifted").unwrap();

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

    server.run(&["FLUSHALL"]);
    until(|| stored() == newest);
    assert_eq!(breakers.each_ref().map(CircuitBreaker::state), expected);
}

#[test]
#[ignore = "needs a server"]
fn outages_rates_and_replicas_of_format_1_are_understood() {
    let server = server_with_format_1();
    let replica = [Replica::join(&server.url())];
    set_down(&replica, true);
    let [replica] = replica;
    until(|| replica.is_connected());

    let other = replica.list().unwrap().into_iter().find(|it| !it.is_self).unwrap();
    assert_eq!((&*other.name, other.breakers["payment"]), ("web-1/7", State::HalfOpen));
    assert_eq!(other.probing, ["payment"]);

    // Once it is silent, its share is kept free.
    let speak = || {
        let now = server.now().to_string();
        server.run(&["ZADD", "resilience:{shop}:1:replicas", &now, "5f0c1e7a9b3d2468"]);
    };
    assert!(!replica.post(11));
    until(|| {
        speak();
        replica.post(10)
    });

    replica.run(service::deliver("fine.example")).unwrap();
    until(|| replica.run(service::deliver("dead.example")).is_err());
    let reason = replica.breaker("hosts").for_key("dead.example").snapshot().reason;
    assert!(matches!(reason, Some(Reason::Fleet { voters: 3, replicas: 4, .. })));
    replica.run(service::deliver("fine.example")).unwrap();

    // The recovery voids the old opening. One failure here, and the 19 that were reported, make a new one.
    assert!(replica.is_closed());
    replica.charge_times(1);
    until(|| !replica.is_closed());
    assert_eq!(replica.problem(), "");
}
