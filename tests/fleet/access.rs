//! Passwords, permissions and TLS.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use resilience_core::{Fleet, Mode, State};

use crate::support::cluster::Cluster;
use crate::support::replica::{Replica, are_together, closed, set_down};
use crate::support::server::{Server, free_address};
use crate::support::{log, ms, until};

#[test]
fn a_bad_url_or_name_is_an_error_that_quotes_no_password() {
    for url in [
        "cache:6379",
        "http://:4711@cache",
        "redis://ana:4711/x@cache",
        "redis://ana:4711#x@cache",
        "redis://ana:4711?x@cache",
        "redis://ana:4711@cache:port",
    ] {
        let error = Fleet::new(url, "shop").unwrap_err().to_string();
        assert!(error.contains("URL is not valid") && !error.contains("4711"), "{error}");
    }
    for name in ["", "a}b", "two words", &"a".repeat(65)] {
        assert!(Fleet::new("redis://cache", name).unwrap_err().to_string().contains("name"));
    }
    let fleet = Fleet::new("redis://ana:4711%23x@cache/2", "shop").unwrap();
    assert_eq!(format!("{fleet:?}"), r#"Fleet { name: "shop", server: "cache:6379", .. }"#);
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_password_is_a_clear_error_and_is_shown_nowhere() {
    let guarded = Server::with(free_address(), "--requirepass right/sesame");
    // It answers with the arguments of the command that it does not know.
    let odd = Server::with(free_address(), "--rename-command AUTH a --rename-command HELLO b");
    for (server, user, options, cause) in [
        (&guarded, ":wrong-sesame@", "", "refused the user or the password"),
        (&guarded, "ana:wrong-sesame@", "", "refused the user or the password"),
        (&guarded, ":wrong-sesame@", "?protocol=resp3", "refused the user or the password"),
        (&guarded, "", "", "NOAUTH"),
        (&odd, ":wrong-sesame@", "", "refused the user or the password"),
        (&odd, ":wrong-sesame@", "?protocol=resp3", "does not know the command to sign in"),
    ] {
        let replica = Replica::join(&format!("redis://{user}{}{options}", server.address));
        until(|| !replica.problem().contains("answer"));
        let errors =
            [replica.hold("search", Mode::Disabled).unwrap_err(), replica.list().unwrap_err()];
        let shown = format!("{errors:?} {:?} {}", replica.fleet, replica.metrics());
        assert!(replica.problem().contains(cause) && !shown.contains("sesame"), "{shown}");
        assert!(replica.post(100) && replica.breaker("search").state() == State::Closed);
    }
    for options in ["", "/3?protocol=resp3"] {
        let url = format!("redis://:right%2Fsesame@{}{options}", guarded.address);
        let replicas = Replica::several(&url, 2);
        until(|| replicas[0].post(100));
        assert!(!replicas[1].post(1));
        assert_eq!(replicas[0].list().unwrap().len(), 2);
    }
    assert!(!log::lines_with("refused the user or the password").is_empty());
    assert_eq!(log::lines_with("sesame"), [""; 0]);
}

/// The rule in the docs, and what they say to add for another kind of server.
fn permissions(more: Option<&str>) -> Vec<&'static str> {
    let docs = include_str!("../../docs/fleet.md");
    let rule = docs.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let more = more.map(|name| docs.split_once(&format!("` for {name}")).unwrap().0);
    rule.split(' ')
        .chain(more.iter().flat_map(|it| it.rsplit_once('`').unwrap().1.split(' ')))
        .collect()
}

#[test]
#[ignore = "needs a server"]
fn the_permissions_in_the_docs_are_enough_for_a_cluster_and_for_sentinel() {
    let works = |fleet: Fleet| {
        let replica = Replica::of(fleet, "");
        until(|| replica.is_connected() && replica.post(10));
        replica.hold("search", Mode::Disabled).unwrap();
        replica
    };
    let cluster = Cluster::start();
    cluster.nodes().for_each(|node| node.run(&permissions(Some("a cluster"))));
    let url = format!("redis://shop:PASSWORD@{}", cluster.primaries[2].address);
    let replica = works(Fleet::new(&url, "shop").unwrap());
    cluster.move_slot(|| ());
    until(|| replica.hold("search", Mode::ForcedOpen).is_ok());

    let primary = Server::start();
    let (_standby, sentinel) = (primary.standby(), primary.sentinel("shop"));
    primary.run(&permissions(Some("Sentinel")));
    works(
        Fleet::new("redis://shop:PASSWORD@shop", "shop")
            .unwrap()
            .sentinels([sentinel.url()])
            .unwrap(),
    );
    for server in cluster.nodes().chain([&primary]) {
        assert_eq!(server.get::<Vec<redis::Value>>(&["ACL", "LOG"]), []);
    }
}

#[test]
#[ignore = "needs a server"]
fn each_new_connection_gets_fresh_credentials() {
    let (server, token) = (Server::start(), Arc::new(Mutex::new(None::<&str>)));
    let source = Arc::clone(&token);
    let fleet = Fleet::new(&server.url(), "shop").unwrap().credentials(move || {
        let token = source.lock().unwrap().ok_or("the vault is sealed");
        async move { token.map(|token| ("shop".into(), token.into())) }
    });
    let replica = Replica::of(fleet, "");
    until(|| replica.problem() == "there are no credentials: the vault is sealed");
    for password in ["first", "second"] {
        server.run(&[
            "ACL",
            "SETUSER",
            "shop",
            "reset",
            "on",
            &format!(">{password}"),
            "~*",
            "+@all",
        ]);
        server.run(&["CLIENT", "KILL", "USER", "shop"]);
        until(|| !replica.is_connected());
        *token.lock().unwrap() = Some(password);
        until(|| replica.is_connected());
    }
}

#[test]
#[ignore = "needs a server"]
fn the_permissions_in_the_docs_are_enough_and_all_needed() {
    let (rule, server) = (permissions(None), Server::start());
    server.run(&rule);
    server.run(&["CONFIG", "RESETSTAT"]);

    let replicas = Replica::several(&format!("redis://shop:PASSWORD@{}", server.address), 3);
    replicas[0].hold("search", Mode::Disabled).unwrap();
    replicas[1].reset("search");
    until(|| replicas[0].post(60));
    assert!(!replicas[1].post(60));
    set_down(&replicas, true);
    replicas[0].charge_every(ms(20));
    replicas[1].charge_every(ms(20));
    until(|| closed(&replicas) == 0);
    set_down(&replicas, false);
    until(|| closed(&replicas) == 2);
    assert_eq!(replicas[0].list().unwrap().len(), 3);
    assert!(are_together(&replicas) && replicas.iter().all(|it| it.problem().is_empty()));
    replicas[2].leave();

    let used = server
        .commands()
        .into_keys()
        .filter(|it| !["auth", "hello", "config|resetstat"].contains(&&**it));
    let allowed = rule.iter().filter_map(|word| word.strip_prefix('+')).map(String::from);
    assert_eq!(used.chain(["info".into()]).collect::<BTreeSet<_>>(), allowed.collect());
    assert_eq!(server.get::<Vec<redis::Value>>(&["ACL", "LOG"]), []);

    let lasting = server.get::<Vec<String>>(&["KEYS", "*"]).into_iter();
    let lasting: Vec<_> = lasting.filter(|key| server.get::<i64>(&["PTTL", key]) == -1).collect();
    assert_eq!(lasting, ["resilience:{shop}:2:controls"]);
}

#[cfg(not(feature = "fleet-tls"))]
#[test]
fn a_tls_url_names_the_feature_that_it_needs() {
    assert!(Fleet::new("rediss://cache", "shop").unwrap_err().to_string().contains("`fleet-tls`"));
}

#[cfg(feature = "fleet-tls")]
#[test]
#[ignore = "needs a server, and `openssl`"]
fn over_tls_it_joins_only_a_server_whose_certificate_it_trusts() {
    use crate::support::process::Process;

    let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
    let certify = |name: &str, more: &str| {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        let mut openssl = std::process::Command::new("openssl");
        let output = openssl.args(arguments.split_whitespace()).current_dir(&folder).output();
        assert!(output.unwrap().status.success());
    };
    certify("ours", "");
    certify("theirs", "");
    let (ip, port, path) = (address.ip(), address.port(), folder.path().display());
    let leaf = format!("-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{ip}");
    certify("server", &format!("-CA ours.pem -CAkey ours.key {leaf}"));
    let files = format!("--tls-cert-file {path}/server.pem --tls-key-file {path}/server.key");
    let _server =
        Server::with(address, &format!("--port 0 --tls-port {port} --tls-auth-clients no {files}"));

    let [mut one, mut other, mut wary] = ["ours", "ours", "theirs"].map(|authority| {
        let trusted = format!("SSL_CERT_FILE={path}/{authority}.pem");
        Process::join(&format!("rediss://{address}"), &["env", "-u", "SSL_CERT_DIR", &trusted])
    });
    until(|| one.ask("disable search") == "Ok(())");
    until(|| other.ask("state search") == "disabled");
    until(|| wary.ask("problem").contains("certificate"));
    assert_eq!(wary.ask("state search"), "closed");
}
