//! Shared breakers, and what an idle replica costs.

use std::time::Instant;

use resilience_core::{CircuitBreaker, RateLimit, Reason, State};

use crate::support::replica::{Replica, closed, set_down, total};
use crate::support::server::Server;
use crate::support::{ms, throughout, until};

fn unshared(server: &Server) -> Replica {
    Replica::with(&server.url(), "others", "circuit_breaker.payment.shared = false")
}

#[test]
#[ignore = "needs a server"]
fn twenty_quiet_replicas_open_within_five_seconds_after_a_third_of_the_calls() {
    let server = Server::start();
    let (fleet, lone) = (Replica::several(&server.url(), 20), [unshared(&server)]);
    for replica in fleet.iter().chain(&lone) {
        replica.charge_times(20);
        replica.charge_every(ms(1000));
    }
    throughout(ms(2500), || closed(&fleet) == 20);
    set_down(&fleet, true);
    set_down(&lone, true);
    let took = until(|| closed(&fleet) == 0);
    let together = total(&fleet, |it| &it.failed);
    until(|| closed(&lone) == 0);
    let alone = 20 * total(&lone, |it| &it.failed);
    println!("open after {took:?} and {together} calls, against {alone}");
    assert!(took <= ms(5000) && 3 * together <= alone);
}

#[test]
#[ignore = "needs a server"]
fn in_a_long_outage_the_fleet_probes_like_one_replica_and_then_all_close() {
    let server = Server::start();
    let (fleet, lone) = (Replica::several(&server.url(), 10), [unshared(&server)]);
    set_down(&fleet, true);
    set_down(&lone, true);
    fleet.iter().chain(&lone).for_each(|replica| replica.charge_every(ms(50)));
    let newcomer = Replica::join(&server.url());
    until(|| matches!(newcomer.breaker("payment").snapshot().reason, Some(Reason::Fleet { .. })));
    // Trials that began before the fleet opened run to their end.
    throughout(ms(2000), || !newcomer.is_closed());

    let failed = || [&fleet[..], &lone].map(|replicas| total(replicas, |it| &it.failed));
    let before = failed();
    throughout(ms(8000), || closed(&fleet) == 0);
    let [together, alone] = [0, 1].map(|index| failed()[index] - before[index]);
    println!("{together} probes, against {alone} of one replica");
    assert!((1..=alone * 3 / 2).contains(&together));

    set_down(&fleet, false);
    until(|| closed(&fleet) > 0);
    assert!(until(|| closed(&fleet) == 10) <= ms(5000));
}

#[test]
#[ignore = "needs a server"]
fn one_replica_with_a_broken_network_opens_alone_and_delays_no_recovery() {
    let server = Server::start();
    let replicas = Replica::several(&server.url(), 4);
    let (broken, others) = replicas.split_at(1);
    set_down(broken, true);
    broken[0].charge_every(ms(5));
    for replica in others {
        replica.charge_every(ms(100));
    }
    until(|| closed(broken) == 0);
    throughout(ms(6000), || closed(others) == 3);
    let listed = others[0].list().unwrap();
    assert_eq!(listed.iter().filter(|it| it.breakers.contains_key("payment")).count(), 1);

    set_down(others, true);
    until(|| server.get(&["HEXISTS", "resilience:{shop}:2:outage:-:payment", "due"]));
    until(|| closed(others) == 0);
    set_down(others, false);
    assert!(until(|| closed(others) == 3) <= ms(5000));
    throughout(ms(2000), || (closed(broken), closed(others)) == (0, 3));
}

#[test]
#[ignore = "needs a server"]
fn an_idle_replica_sends_at_most_five_commands_a_second_however_many_names_it_has() {
    let server = Server::start();
    let replica = Replica::join(&server.url());
    replica.run(async {
        for name in (0..100).map(|number| number.to_string()) {
            let breaker = CircuitBreaker::builder(&name).shared(true).register().unwrap();
            breaker.try_acquire().unwrap().success();
            RateLimit::builder(&name).rate(9).shared(true).register().unwrap();
        }
    });
    let commands = || server.commands()["evalsha"];
    let (began, before) = (Instant::now(), commands());
    throughout(ms(11_000), || replica.breaker("99").state() == State::Closed);
    let (sent, took) = (commands() - before, began.elapsed());
    println!("{sent} commands in {took:?}");
    assert!(sent > 0 && ms(200 * sent) <= took);
}
