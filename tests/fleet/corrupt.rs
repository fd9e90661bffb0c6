//! What no replica wrote, under each of the fleet's keys. Each case is a fleet of its own.

use resilience_core::{Mode, State};

use crate::support::replica::{Replica, are_together, closed, set_down};
use crate::support::server::Server;
use crate::support::{log, ms, until};

const SECRET: &str = "someone else's secret";

#[derive(Clone, Copy, Debug)]
enum Corruption {
    WrongType,
    UnknownField,
    NoRecord,
    Oversized,
}

const ALL: [Corruption; 4] =
    [Corruption::WrongType, Corruption::UnknownField, Corruption::NoRecord, Corruption::Oversized];

impl Corruption {
    /// `field` is one that a replica could have written, or `None` in a sorted set.
    fn plant(self, server: &Server, key: &str, field: Option<&str>) {
        let value = if let Self::Oversized = self { SECRET.repeat(50_000) } else { SECRET.into() };
        match (self, field) {
            (Self::WrongType, _) => server.run(&["RPUSH", key, &value]),
            (Self::UnknownField, Some(_)) => server.run(&["HSET", key, SECRET, "1"]),
            (_, Some(field)) => server.run(&["HSET", key, field, &value]),
            (_, None) => server.run(&["ZADD", key, "+inf", &value]),
        }
    }
}

#[track_caller]
fn until_one_names(replicas: &[Replica], key: &str) {
    let names_it = |problem: String| {
        assert!(!problem.contains(SECRET) && problem.len() < 200, "{problem}");
        problem.contains(&format!("`{key}`")) && problem.ends_with("delete it")
    };
    until(|| replicas.iter().map(Replica::problem).any(names_it));
    until(|| !log::lines_with(key).is_empty());
    assert!(log::lines_with(SECRET).is_empty());
}

#[test]
#[ignore = "needs a server"]
fn corruption_under_a_key_of_the_whole_fleet_leaves_each_alone_until_it_is_deleted() {
    let server = Server::start();
    let places = [
        ("1:board", Some("epoch"), &ALL[..]),
        ("1:board", Some("vote:-:payment"), &ALL[2..]),
        ("1:controls", Some("1-a:search"), &ALL),
        ("formats", None, &[Corruption::WrongType, Corruption::NoRecord, Corruption::Oversized]),
        ("1:replicas", None, &[Corruption::WrongType]),
    ];
    let mut cases = Vec::new();
    for (place, field, kinds) in places {
        for corruption in kinds {
            let fleet = format!("whole{}", cases.len());
            let key = format!("resilience:{{{fleet}}}:{place}");
            corruption.plant(&server, &key, field);
            cases.push((key, [Replica::with(&server.url(), &fleet, "")]));
        }
    }
    for (key, replica) in &cases {
        until_one_names(replica, key);
        assert!(!replica[0].is_connected() && replica[0].post(100) && !replica[0].post(1));
        set_down(replica, true);
        replica[0].charge_times(20);
        assert_eq!(closed(replica), 0);
        server.run(&["DEL", key]);
    }
    for (_, [replica]) in &cases {
        until(|| replica.is_connected());
        replica.hold("search", Mode::Disabled).unwrap();
    }
}

#[test]
#[ignore = "needs a server"]
fn corruption_under_a_key_of_one_name_costs_only_that_name_its_fleet() {
    let server = Server::start();
    for corruption in ALL {
        let join = |fleet: &str| [(); 2].map(|()| Replica::with(&server.url(), fleet, ""));
        let [for_rate, for_reports] = ["rate", "reports"].map(|it| format!("{it}{corruption:?}"));
        let [posting, charging] = [join(&for_rate), join(&for_reports)];
        until(|| are_together(&posting) && are_together(&charging));

        let key = format!("resilience:{{{for_rate}}}:1:rate:-:letters");
        corruption.plant(&server, &key, Some("a.1"));
        until(|| posting[0].post(50));
        assert!(!posting[0].post(1), "it has half of the rate");
        until_one_names(&posting, &key);

        let key = format!("resilience:{{{for_reports}}}:1:reports:-:payment");
        corruption.plant(&server, &key, Some("a"));
        set_down(&charging, true);
        for replica in &charging {
            replica.charge_every(ms(10));
        }
        until_one_names(&charging, &key);
        until(|| closed(&charging) == 0);

        for [one, other] in [&posting, &charging] {
            one.hold("search", Mode::Disabled).unwrap();
            until(|| other.breaker("search").state() == State::Disabled);
        }
    }
}

#[test]
#[ignore = "needs a server"]
fn corruption_among_the_replicas_is_not_counted_and_in_a_profile_is_an_error_of_the_list() {
    let server = Server::start();
    for corruption in [Corruption::NoRecord, Corruption::Oversized] {
        corruption.plant(&server, "resilience:{shop}:1:replicas", None);
    }
    let replica = Replica::several(&server.url(), 1).remove(0);
    assert_eq!(replica.list().unwrap().len(), 1);

    server.run(&["ZADD", "resilience:{shop}:1:replicas", &server.now().to_string(), "a"]);
    let key = "resilience:{shop}:1:replica:a";
    let oversized = SECRET.repeat(50_000);
    for command in [["RPUSH", key, SECRET], ["SET", key, SECRET], ["SET", key, &oversized]] {
        server.run(&command);
        let error = replica.list().unwrap_err().to_string();
        assert!(error.contains(key) && !error.contains(SECRET), "{error}");
    }
    assert!(replica.is_connected());
}

#[test]
#[ignore = "needs a server"]
fn corruption_in_place_of_a_claim_only_delays_the_count_or_the_probe() {
    let server = Server::start();
    let settings = "circuit_breaker.payment.max_cooldown = '2s'";
    let replicas = [(); 3].map(|()| Replica::with(&server.url(), "shop", settings));
    let now = server.now();
    for round in (now / 250..now / 250 + 8).map(|round| round * 250) {
        let key = format!("resilience:{{shop}}:1:counter:{round}:-:payment");
        Corruption::WrongType.plant(&server, &key, None);
    }
    set_down(&replicas, true);
    for replica in &replicas[..2] {
        replica.charge_times(20);
    }
    replicas[0].charge_every(ms(10));
    replicas[1].charge_every(ms(10));
    until(|| !replicas[2].is_closed());

    let now = server.now();
    let evidence = r#"{"voters":2,"replicas":2}"#;
    let opening = format!(
        r#"{{"opening":{{"began":{now},"evidence":{evidence},"probe_at":{now},"until":{}}}}}"#,
        now + 60_000
    );
    server.run(&["HSET", "resilience:{stuck}:1:board", "opening:-:payment", &opening]);
    Corruption::WrongType.plant(
        &server,
        &format!("resilience:{{stuck}}:1:turn:{now}:-:payment"),
        None,
    );
    let stuck = Replica::with(&server.url(), "stuck", settings);
    until(|| !stuck.is_closed());
    stuck.charge_every(ms(10));
    until(|| stuck.is_closed());
}
