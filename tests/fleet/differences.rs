//! Replicas that are not alike.

use resilience_core::Reason;

use crate::support::process::Process;
use crate::support::replica::{Replica, are_together, set_down};
use crate::support::server::Server;
use crate::support::{log, ms, until};

#[test]
#[ignore = "needs a server, and `faketime`"]
fn clocks_that_are_hours_apart_make_no_difference() {
    let server = Server::start();
    let [mut ahead, mut behind] = ["+1h", "-1h"].map(|offset| {
        Process::join(&server.url(), &["faketime", "-m", "--exclude-monotonic", "-f", offset])
    });
    let [early, late] = [&mut behind, &mut ahead].map(|it| it.ask("clock").parse::<u64>().unwrap());
    assert!(late - early >= 7200);
    let idle = Replica::join(&server.url());
    until(|| idle.list().unwrap().iter().filter(|it| !it.is_silent).count() == 3);

    // A control of ten minutes lasts as long for all, and the later order wins.
    assert_eq!(ahead.ask("disable search"), "Ok(())");
    until(|| behind.ask("state search") == "disabled");
    assert!((560..=600).contains(&behind.ask("left search").parse::<u32>().unwrap()));
    behind.ask("reset search");
    until(|| ahead.ask("state search") == "closed");
    assert_eq!(behind.ask("disable search"), "Ok(())");
    until(|| ahead.ask("state search") == "disabled");

    until(|| behind.ask("post 60") == "true");
    assert_eq!(ahead.ask("post 41"), "false");
    until(|| ahead.ask("post 40") == "true");

    ahead.ask("provider down");
    behind.ask("provider down");
    until(|| !idle.is_closed());
    ahead.ask("provider up");
    behind.ask("provider up");
    until(|| [&mut ahead, &mut behind].map(|it| it.ask("state payment")) == ["closed"; 2]);
}

#[test]
#[ignore = "needs a server"]
fn each_replica_applies_its_own_settings() {
    let server = Server::start();
    let replicas = [
        "",
        "circuit_breaker.payment = { window = 4, cooldown = '1s' }\nrate_limit.letters.rate = 40",
        "circuit_breaker.payment = { window = '1m', failure_rate = 100 }",
        "circuit_breaker.payment.shared = false\nrate_limit.letters.shared = false",
    ]
    .map(|settings| Replica::with(&server.url(), "shop", settings));
    let [usual, strict, idle, apart] = &replicas;
    until(|| are_together(&replicas));

    until(|| usual.post(50));
    assert!(!strict.post(1));
    assert!(apart.post(100));
    until(|| usual.post(50));
    assert!(!idle.post(1));

    set_down(&replicas[..2], true);
    usual.charge_every(ms(50));
    strict.charge_every(ms(50));
    until(|| matches!(idle.breaker("payment").snapshot().reason, Some(Reason::Fleet { .. })));
    assert!(apart.is_closed());
    set_down(&replicas[..2], false);
    until(|| usual.is_closed() && strict.is_closed());
}

#[test]
#[ignore = "needs a server"]
fn replicas_of_an_unknown_format_are_reported_and_left_alone() {
    let server = Server::start();
    server.run(&["ZADD", "resilience:{mixed}:formats", &server.now().to_string(), "3"]);
    server.run(&["SET", "resilience:{mixed}:3:board", "what a later release stores"]);
    let replicas = [(); 2].map(|()| Replica::with(&server.url(), "mixed", ""));
    until(|| are_together(&replicas));
    assert!(replicas[0].problem().starts_with("some replicas use format 3"));
    assert_eq!(log::lines_with("fleet=\"mixed\" error=some replicas use format 3").len(), 2);
    assert!(server.get::<bool>(&["EXISTS", "resilience:{mixed}:3:board"]));
}
