//! The server goes away, and comes back.

use std::sync::Arc;
use std::time::Instant;

use resilience_core::{Mode, State};

use crate::support::proxy::Proxy;
use crate::support::replica::{Replica, are_together, total};
use crate::support::server::Server;
use crate::support::service::Outbox;
use crate::support::{log, ms, throughout, until};

/// Three busy replicas. `search` is disabled; `payment` was forced open, and has been reset.
struct Scene {
    replicas: Vec<Replica>,
    outbox: Arc<Outbox>,
    began: Instant,
}

impl Scene {
    /// `before_reset` runs while `payment` is forced open.
    fn new(urls: [&str; 3], before_reset: impl Fn()) -> Self {
        let replicas = Vec::from(urls.map(Replica::join));
        until(|| are_together(&replicas));
        let all_are = |name, state| replicas.iter().all(|it| it.breaker(name).state() == state);
        replicas[0].hold("payment", Mode::ForcedOpen).unwrap();
        until(|| all_are("payment", State::ForcedOpen));
        before_reset();
        replicas[1].reset("payment");
        replicas[2].hold("search", Mode::Disabled).unwrap();
        until(|| all_are("payment", State::Closed) && all_are("search", State::Disabled));

        let (began, outbox) = (Instant::now(), Arc::<Outbox>::default());
        for replica in &replicas {
            replica.charge_every(ms(10));
            replica.send_sms(800, &outbox);
        }
        until(|| outbox.sent() > 1200);
        Self { replicas, outbox, began }
    }

    fn has_its_controls(replica: &Replica) -> bool {
        replica.is_closed() && replica.breaker("search").state() == State::Disabled
    }

    /// Calls go on, and the controls hold meanwhile.
    fn go_on(&self) {
        let counts = || (self.outbox.sent(), total(&self.replicas, |it| &it.served));
        let before = counts();
        until(|| {
            assert!(self.replicas.iter().all(Self::has_its_controls));
            counts().0 > before.0 + 1500 && counts().1 > before.1 + 100
        });
    }

    /// Each has its fraction of the rate, and says that it is alone.
    fn go_on_alone(&self) {
        until(|| !self.replicas.iter().any(Replica::is_connected));
        let since = Instant::now();
        assert!(self.replicas[0].metrics().contains("resilience_fleet_connected 0\n"));
        self.replicas[0].hold("search", Mode::ForcedOpen).unwrap_err();
        self.go_on();
        assert!(self.outbox.most_in_a_second(since) <= 1000);
    }

    fn rejoin(self, server: &Server) {
        until(|| self.replicas[0].list().is_ok_and(|all| all.len() == 3));
        until(|| are_together(&self.replicas));
        let metrics = self.replicas[0].metrics();
        assert!(metrics.contains("resilience_fleet_connected 1\n"));
        assert!(metrics.contains("resilience_fleet_replicas 3\n"));
        self.go_on();
        let newcomer = Replica::join(&server.url());
        until(|| Self::has_its_controls(&newcomer));

        assert_eq!(total(&self.replicas, |it| &it.kept_out), 0);
        drop(self.replicas);
        let most = self.outbox.most_in_a_second(self.began);
        println!("at most {most} in a second");
        assert!(most <= 2000);
    }
}

#[test]
#[ignore = "needs a server"]
fn it_is_killed_and_restarts_empty() {
    let mut server = Server::start();
    let scene = Scene::new([&server.url(); 3].map(String::as_str), || ());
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
    assert_eq!(joined, alone + 3);
    server.kill();
    server.restart();
    scene.rejoin(&server);
}

#[test]
#[ignore = "needs a server"]
fn it_is_killed_and_restarts_with_a_control_that_was_lifted() {
    let mut server = Server::start();
    let scene = Scene::new([&server.url(); 3].map(String::as_str), || server.run(&["SAVE"]));
    server.kill();
    server.restart();
    scene.rejoin(&server);
}

#[test]
#[ignore = "needs a server"]
fn it_is_frozen() {
    let server = Server::start();
    let scene = Scene::new([&server.url(); 3].map(String::as_str), || ());
    server.signal("STOP");
    scene.go_on_alone();
    assert!(!Replica::with(&server.url(), "others", "").is_connected());
    server.signal("CONT");
    scene.rejoin(&server);
}

#[test]
#[ignore = "needs a server"]
fn it_is_flushed() {
    let server = Server::start();
    let scene = Scene::new([&server.url(); 3].map(String::as_str), || ());
    server.run(&["FLUSHALL"]);
    scene.go_on();
    scene.rejoin(&server);
}

#[test]
#[ignore = "needs a server"]
fn it_is_out_of_memory() {
    let server = Server::start();
    let scene = Scene::new([&server.url(); 3].map(String::as_str), || ());
    server.run(&["CONFIG", "SET", "maxmemory", "1"]);
    scene.go_on_alone();
    assert!(scene.replicas[0].problem().contains("OOM"), "{}", scene.replicas[0].problem());
    server.run(&["CONFIG", "SET", "maxmemory", "0"]);
    scene.rejoin(&server);
}

#[test]
#[ignore = "needs a server"]
fn one_replica_is_cut_off() {
    let server = Server::start();
    let proxy = Proxy::to(server.address);
    let scene = Scene::new([&proxy.url, &server.url(), &server.url()], || ());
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
    assert!(scene.outbox.most_in_a_second(since) <= 1000);

    proxy.set_cut(false);
    until(|| cut_off.breaker("hosts").state() == State::MetricsOnly);
    scene.rejoin(&server);
}
