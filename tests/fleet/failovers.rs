//! The primary changes: behind one address, in a cluster, and under Sentinel.

use resilience_core::Fleet;

use crate::support::cluster::Cluster;
use crate::support::proxy::Proxy;
use crate::support::replica::Replica;
use crate::support::scene::Scene;
use crate::support::server::Server;
use crate::support::until;

#[test]
#[ignore = "needs a server"]
fn the_old_primary_becomes_read_only_and_keeps_its_connections() {
    let old = Server::start();
    let (new, endpoint) = (old.standby(), Proxy::to(old.address));
    let scene = Scene::at(&endpoint.url);
    new.run(&["REPLICAOF", "NO", "ONE"]);
    endpoint.redirect(new.address);
    old.run(&["REPLICAOF", &new.address.ip().to_string(), &new.address.port().to_string()]);
    scene.go_on();
    scene.rejoin();
}

/// Through a node that does not have the slot, and through the one that does.
fn scene_in(cluster: &Cluster) -> Scene {
    let url = |number: usize| cluster.primaries[[0, 0, 1, 2, 1][number]].url();
    Scene::new(|number| Fleet::new(&url(number), "shop").unwrap(), || ())
}

#[test]
#[ignore = "needs a server"]
fn in_a_cluster_the_slot_moves() {
    let cluster = Cluster::start();
    let scene = scene_in(&cluster);
    cluster.move_slot(|| scene.go_on());
    scene.rejoin();
    assert_eq!(cluster.primaries[0].get::<u32>(&["DBSIZE"]), 0);
}

#[test]
#[ignore = "needs a server"]
fn in_a_cluster_the_primary_hands_over() {
    let cluster = Cluster::start();
    let scene = scene_in(&cluster);
    until(|| {
        cluster.standby.is_primary() || {
            let _ = cluster.standby.try_get::<()>(&["CLUSTER", "FAILOVER"]);
            scene.go_on();
            false
        }
    });
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn in_a_cluster_the_primary_in_the_url_is_killed_or_freezes() {
    for signal in ["KILL", "STOP"] {
        let cluster = Cluster::start();
        let scene = scene_in(&cluster);
        cluster.primaries[0].signal(signal);
        scene.go_on();
        until(|| cluster.standby.is_primary());
        scene.rejoin();
    }
}

fn scene_under(sentinel: &Server) -> Scene {
    // The first sentinel is gone.
    let urls = [format!("redis://{}", crate::support::server::free_address()), sentinel.url()];
    let fleet = |_| Fleet::new("redis://Shop_1/2", "shop").unwrap().sentinels(&urls).unwrap();
    Scene::new(fleet, || ())
}

#[test]
#[ignore = "needs a server"]
fn under_sentinel_the_primary_hands_over() {
    let old = Server::start();
    let (new, sentinel) = (old.standby(), old.sentinel("Shop_1"));
    let scene = scene_under(&sentinel);
    until(|| sentinel.try_get::<()>(&["SENTINEL", "FAILOVER", "Shop_1"]).is_ok());
    until(|| new.is_primary() && !old.is_primary());
    scene.rejoin();
}

#[test]
#[ignore = "needs a server"]
fn under_sentinel_the_primary_is_killed() {
    let old = Server::start();
    let (new, sentinel) = (old.standby(), old.sentinel("Shop_1"));
    let scene = scene_under(&sentinel);
    old.signal("KILL");
    scene.go_on();
    until(|| new.is_primary());
    scene.rejoin();

    let mistaken = Replica::join(&sentinel.url());
    until(|| mistaken.problem().contains("`Fleet::sentinels`"));
}
