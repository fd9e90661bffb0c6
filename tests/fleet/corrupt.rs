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
        (
            "2:state",
            Some("last"),
            &[Corruption::WrongType, Corruption::NoRecord, Corruption::Oversized][..],
        ),
        ("2:state", Some("-:payment"), &ALL[2..]),
        (
            "2:controls",
            Some("breaker:search"),
            &[Corruption::WrongType, Corruption::NoRecord, Corruption::Oversized],
        ),
        ("1:controls", Some("1-a:search"), &ALL[2..]),
        ("formats", None, &[Corruption::WrongType, Corruption::NoRecord, Corruption::Oversized]),
        ("2:replicas", None, &[Corruption::WrongType]),
        ("2:profiles", None, &[Corruption::WrongType]),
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

        let key = format!("resilience:{{{for_rate}}}:2:rate:-:letters");
        corruption.plant(&server, &key, Some("meta"));
        until(|| posting[0].post(50));
        assert!(!posting[0].post(1), "it has half of the rate");
        until_one_names(&posting, &key);

        let key = format!("resilience:{{{for_reports}}}:2:outage:-:payment");
        // A vote begins with an empty key, so the test begins one itself.
        let vote = format!(r#"{{"since":{},"ends":{}}}"#, server.now(), server.now() + 600_000);
        server.run(&["HSET", &format!("resilience:{{{for_reports}}}:2:state"), "-:payment", &vote]);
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
        corruption.plant(&server, "resilience:{shop}:2:replicas", None);
    }
    let replica = Replica::several(&server.url(), 1).remove(0);
    assert_eq!(replica.list().unwrap().len(), 1);

    let key = "resilience:{shop}:2:profiles";
    for corruption in [Corruption::NoRecord, Corruption::Oversized] {
        server.run(&[
            "ZADD",
            "resilience:{shop}:2:replicas",
            &(server.now() - 100).to_string(),
            "a",
        ]);
        corruption.plant(&server, key, Some("a"));
        let error = replica.list().unwrap_err().to_string();
        assert!(error.contains(key) && !error.contains(SECRET), "{error}");
    }
    assert!(replica.is_connected());
}

#[test]
#[ignore = "needs a server"]
fn corruption_in_place_of_the_turn_to_probe_keeps_no_breaker_open() {
    let server = Server::start();
    let opening = format!(
        r#"{{"since":{},"ends":{},"voters":2,"replicas":2}}"#,
        server.now(),
        server.now() + 600_000
    );
    server.run(&["HSET", "resilience:{shop}:2:state", "-:payment", &opening]);
    Corruption::WrongType.plant(&server, "resilience:{shop}:2:outage:-:payment", None);
    let replica = Replica::join(&server.url());
    until(|| !replica.is_closed());
    replica.charge_every(ms(10));
    until(|| replica.is_closed());
}
