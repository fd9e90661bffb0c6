//! A server of the test's own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use redis::FromRedisValue;
use tempfile::TempDir;

pub struct Server {
    pub address: SocketAddr,
    arguments: Vec<String>,
    folder: TempDir,
    process: Child,
}

/// On a loopback address of its own, so that nothing takes the port while the server is down.
pub fn free_address() -> SocketAddr {
    let [b, c, d] = [(); 3].map(|()| fastrand::u8(1..255));
    TcpListener::bind((Ipv4Addr::new(127, b, c, d), 0)).unwrap().local_addr().unwrap()
}

impl Server {
    pub fn start() -> Self {
        Self::with(free_address(), "")
    }

    /// `more` are arguments for its command line.
    pub fn with(address: SocketAddr, more: &str) -> Self {
        let (ip, port) = (address.ip(), address.port());
        let all = format!("--bind {ip} --port {port} --repl-diskless-sync-delay 0 {more}");
        let arguments: Vec<_> = all.split_whitespace().map(String::from).collect();
        let folder = tempfile::tempdir().unwrap();
        Self { process: launch(&arguments, folder.path()), address, arguments, folder }
    }

    /// A server that replicates this one.
    pub fn standby(&self) -> Self {
        let (address, ip, port) = (free_address(), self.address.ip(), self.address.port());
        let more = format!("--replicaof {ip} {port} --replica-announce-ip {}", address.ip());
        let standby = Self::with(address, &more);
        while !standby.is_in_sync() {
            std::thread::sleep(Duration::from_millis(10));
        }
        standby
    }

    /// A sentinel that knows this server by this name, and decides alone.
    pub fn sentinel(&self, name: &str) -> Self {
        let (address, folder) = (free_address(), tempfile::tempdir().unwrap());
        let settings = [
            format!("bind {}\nport {}", address.ip(), address.port()),
            format!("sentinel monitor {name} {} {} 1", self.address.ip(), self.address.port()),
            format!("sentinel down-after-milliseconds {name} 2000"),
            format!("sentinel failover-timeout {name} 4000"),
        ];
        fs::write(folder.path().join("sentinel.conf"), settings.join("\n")).unwrap();
        let arguments = vec!["sentinel.conf".into(), "--sentinel".into()];
        Self { process: launch(&arguments, folder.path()), address, arguments, folder }
    }

    pub fn is_in_sync(&self) -> bool {
        self.try_get::<String>(&["INFO"]).is_ok_and(|info| info.contains("master_link_status:up"))
    }

    pub fn is_primary(&self) -> bool {
        self.try_get::<String>(&["INFO"]).is_ok_and(|info| info.contains("role:master"))
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn get<T: FromRedisValue>(&self, command: &[&str]) -> T {
        self.try_get(command).unwrap()
    }

    pub fn try_get<T: FromRedisValue>(&self, command: &[&str]) -> redis::RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?.get_connection()?;
        redis::cmd(command[0]).arg(&command[1..]).query(&mut connection)
    }

    pub fn run(&self, command: &[&str]) {
        self.get::<redis::Value>(command);
    }

    /// Its time, in milliseconds since 1970.
    pub fn now(&self) -> u64 {
        let (seconds, micros): (u64, u64) = self.get(&["TIME"]);
        seconds * 1000 + micros / 1000
    }

    /// How often each command has run, but for those with which this asks.
    pub fn commands(&self) -> BTreeMap<String, u64> {
        let info: String = self.get(&["INFO", "commandstats"]);
        let counts = info.lines().filter_map(|line| {
            let (name, rest) = line.strip_prefix("cmdstat_")?.split_once(":calls=")?;
            Some((name.to_owned(), rest.split_once(',')?.0.parse().unwrap()))
        });
        counts.filter(|(name, _)| name != "info" && name != "client|setinfo").collect()
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// With the data of its last `SAVE`, if there was one.
    pub fn restart(&mut self) {
        self.process = launch(&self.arguments, self.folder.path());
    }

    pub fn signal(&self, name: &str) {
        let id = self.process.id().to_string();
        assert!(Command::new("kill").args(["-s", name, &id]).status().unwrap().success());
    }
}

fn launch(arguments: &[String], folder: &Path) -> Child {
    let program = std::env::var("FLEET_SERVER").unwrap_or_else(|_| "redis-server".into());
    let log = folder.join("log");
    let mut process = Command::new(&program)
        .args(arguments)
        .args(["--save", ""])
        .current_dir(folder)
        .stdout(File::create(&log).unwrap())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run `{program}`; set FLEET_SERVER: {error}"));
    let read_log = || fs::read_to_string(&log).unwrap();
    // A sentinel is ready once it has found its primary's standby.
    while !["Ready to accept connections", "+slave"].iter().any(|it| read_log().contains(it)) {
        assert!(process.try_wait().unwrap().is_none(), "the server has ended:\n{}", read_log());
        std::thread::sleep(Duration::from_millis(10));
    }
    process
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
