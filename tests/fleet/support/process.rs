//! A replica in another process, which can have its own clock and its own trusted certificates.

use std::io::{BufRead, BufReader, Lines, Write, stdin};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use resilience_core::{Control, Holder, Mode};

use super::replica::Replica;
use super::server::Server;
use super::{ms, until};

const URL: &str = "REPLICA_OF";
/// The test harness prints too.
const ANSWER: &str = "answer: ";

pub struct Process {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Process {
    /// `launcher` is a command that runs the rest of its arguments, as `env` does.
    pub fn join(url: &str, launcher: &[&str]) -> Self {
        let mut child = Command::new(launcher[0])
            .args(&launcher[1..])
            .arg(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "a_replica_in_another_process_is_counted"])
            .env(URL, url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run `{}`: {error}", launcher[0]));
        Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub fn ask(&mut self, question: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{question}").unwrap();
        let answer = self.output.find_map(|line| Some(line.ok()?.split_once(ANSWER)?.1.into()));
        answer.expect("the replica has ended")
    }
}

/// Waiting closes its input, which ends it.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

fn answer(replica: &Replica, question: &str) -> String {
    match question.split_once(' ').unwrap_or((question, "")) {
        ("clock", _) => SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().to_string(),
        ("problem", _) => replica.problem(),
        ("state", name) => replica.breaker(name).state().to_string(),
        ("left", name) => match replica.breaker(name).snapshot().holder {
            Some(Holder::Control { left: Some(left), .. }) => left.as_secs().to_string(),
            _ => String::new(),
        },
        ("disable", name) => {
            let control = Control::new(Mode::Disabled).lasting(ms(600_000));
            format!("{:?}", replica.give(name, control))
        }
        ("reset", name) => {
            replica.reset(name);
            String::new()
        }
        ("post", letters) => replica.post(letters.parse().unwrap()).to_string(),
        ("provider", health) => {
            replica.provider.is_down.store(health == "down", Relaxed);
            String::new()
        }
        _ => panic!("unknown question: {question}"),
    }
}

/// Also the other process's way in.
#[test]
#[ignore = "needs a server"]
fn a_replica_in_another_process_is_counted() {
    if let Ok(url) = std::env::var(URL) {
        let replica = Replica::join(&url);
        replica.charge_every(ms(100));
        for question in stdin().lines() {
            println!("{ANSWER}{}", answer(&replica, &question.unwrap()));
        }
    } else {
        let server = Server::start();
        let (here, _there) = (Replica::join(&server.url()), Process::join(&server.url(), &["env"]));
        until(|| here.fleet.status().replicas == 2);
    }
}
