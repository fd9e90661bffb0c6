//! The server goes away, loses data or refuses writes, and then comes back.

use std::time::Instant;

use resilience_core::{Fleet, Mode, State};

use crate::support::proxy::Proxy;
use crate::support::replica::Replica;
use crate::support::scene::Scene;
use crate::support::server::Server;
use crate::support::{log, ms, throughout, until};

#[test]
#[ignore = "needs a server"]
fn it_is_killed_and_restarts_without_its_data_and_scripts() {
    let mut server = Server::start();
    let scene = Scene::at(&server.url());
    let lines = |message| {
        let all = log::lines_with(&format!("\"{}\"", server.address));
        all.iter().filter(|line| line.starts_with(message)).count()
    };
    let count_lines = || {
        ["INFO resilience: joined the fleet", "WARN resilience: going on without the fleet"]
            .map(lines)
    };
    let [joined, alone] = count_lines();
    server.signal("KILL");
    scene.go_on_alone();
    assert_eq!(count_lines(), [joined, alone + 3]);
    server.kill();
    server.restart();
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn it_is_killed_and_restarts_with_a_control_that_was_lifted() {
    let mut server = Server::start();
    let scene =
        Scene::new(|_| Fleet::new(&server.url(), "shop").unwrap(), || server.run(&["SAVE"]));
    server.kill();
    server.restart();
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn it_is_frozen() {
    let server = Server::start();
    let scene = Scene::at(&server.url());
    server.signal("STOP");
    scene.go_on_alone();
    assert!(!Replica::with(&server.url(), "others", "").is_connected());
    server.signal("CONT");
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn it_is_flushed() {
    let server = Server::start();
    let scene = Scene::at(&server.url());
    server.run(&["FLUSHALL"]);
    scene.go_on();
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn it_refuses_writes_and_a_replica_that_starts_then_obeys_the_controls() {
    let nowhere = crate::support::server::free_address();
    let (ip, port) = (nowhere.ip().to_string(), nowhere.port().to_string());
    let troubles: [(&[&str], &[&str], _); 3] = [
        (&["CONFIG", "SET", "maxmemory", "1"], &["CONFIG", "SET", "maxmemory", "0"], "OOM"),
        (&["REPLICAOF", &ip, &port], &["REPLICAOF", "NO", "ONE"], "READONLY"),
        (
            &["CONFIG", "SET", "min-replicas-to-write", "1"],
            &["CONFIG", "SET", "min-replicas-to-write", "0"],
            "NOREPLICAS",
        ),
    ];
    let server = Server::start();
    let scene = Scene::at(&server.url());
    for (begin, end, code) in troubles {
        server.run(begin);
        scene.go_on_alone();
        until(|| scene.replicas[0].problem().contains(code));
        let newcomer = Replica::join(&server.url());
        until(|| newcomer.breaker("search").state() == State::Disabled);
        drop(newcomer);
        server.run(end);
        until(|| scene.replicas.iter().all(Replica::is_connected));
    }
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn it_evicts_the_keys_and_the_status_warns_of_that() {
    let server = Server::start();
    server.run(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "100mb"]);
    let scene = Scene::at(&server.url());
    assert!(scene.replicas[0].fleet.status().warning.unwrap().contains("`volatile-lru`"));
    for _ in 0..2 {
        server.run(&["CONFIG", "SET", "maxmemory", "1"]);
        until(|| !server.get::<bool>(&["EXISTS", "resilience:{shop}:2:rate:-:letters"]));
        server.run(&["CONFIG", "SET", "maxmemory", "100mb"]);
        scene.go_on();
    }
    scene.rejoin();
    server.run(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]);
    let replica = Replica::with(&server.url(), "others", "");
    until(|| replica.is_connected());
    assert_eq!(replica.fleet.status().warning, None);
}

#[test]
#[ignore = "needs a server"]
fn it_resets_the_connections_and_forgets_the_scripts() {
    let server = Server::start();
    let scene = Scene::at(&server.url());
    for _ in 0..2 {
        server.run(&["CLIENT", "KILL", "TYPE", "normal"]);
        server.run(&["SCRIPT", "FLUSH"]);
        scene.go_on();
    }
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn the_connection_breaks_as_a_control_is_stored() {
    let server = Server::start();
    let proxy = Proxy::to(server.address);
    let tool = Replica::several(&proxy.url, 1).remove(0);
    proxy.break_at("forced_open");
    assert!(tool.hold("search", Mode::ForcedOpen).unwrap_err().is_in_doubt());
    assert_eq!(tool.breaker("search").state(), State::Closed);

    // Now the answer is lost, and the second try reaches a server that is read-only.
    let standby = server.standby();
    proxy.break_at("breaker:search");
    until(|| tool.list().is_ok() && tool.is_connected());
    proxy.redirect(standby.address);
    assert!(tool.hold("search", Mode::ForcedOpen).unwrap_err().is_in_doubt());
}

#[test]
#[ignore = "needs a server"]
fn one_replica_is_cut_off() {
    let server = Server::start();
    let proxy = Proxy::to(server.address);
    let url = |number| if number == 0 { proxy.url.clone() } else { server.url() };
    let scene = Scene::new(|number| Fleet::new(&url(number), "shop").unwrap(), || ());
    let (cut_off, others) = scene.replicas.split_first().unwrap();
    proxy.set_cut(true);
    until(|| !cut_off.is_connected() && others.iter().all(|it| it.fleet.status().silent == 1));

    // Leases from before that end within a second.
    throughout(ms(1000), || others.iter().all(Replica::is_connected));
    let admitted = || cut_off.registry.rate_limit("sms").unwrap().snapshot().admitted;
    let (since, before) = (Instant::now(), admitted());
    others[0].hold("hosts", Mode::MetricsOnly).unwrap();
    scene.go_on();
    until(|| admitted() > before + 333);
    assert!(scene.outbox.most_in_a_second(since) <= 1333);

    proxy.set_cut(false);
    until(|| cut_off.breaker("hosts").state() == State::MetricsOnly);
    scene.rejoin();
}
