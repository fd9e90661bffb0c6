//! A real server that runs the real scripts on a simulated clock.

use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use redis::{Connection, FromRedisValue, RedisResult, Script, Value};
use tempfile::TempDir;

use crate::fleet::script::Call;

/// Goes before each script. It takes the time from a third argument, and expires keys by that.
const CLOCK: &str = "
local real, time = redis, tonumber(ARGV[3])
for _, key in ipairs(real.call('ZRANGEBYSCORE', 'expiries', '-inf', time)) do
    real.call('DEL', key)
    real.call('ZREM', 'expiries', key)
end
local function simulated(command, key, ...)
    if command == 'TIME' then return { math.floor(time / 1000), time % 1000 * 1000 } end
    if command == 'PEXPIRE' then return real.pcall('ZADD', 'expiries', time + select(1, ...), key) end
    return real.pcall(command, key, ...)
end
local redis = { call = simulated, pcall = simulated, error_reply = real.error_reply }
";

pub(super) struct Redis {
    connection: Mutex<(Connection, Vec<(&'static str, Script)>)>,
    process: Child,
    _folder: TempDir,
}

impl Redis {
    /// Starts the program that `FLEET_SERVER` names, or `redis-server`.
    pub(super) fn start() -> Self {
        let program = std::env::var("FLEET_SERVER").unwrap_or_else(|_| "redis-server".into());
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let mut command = Command::new(program);
        command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket);
        let mut process = command.stdout(Stdio::null()).spawn().expect("a server is installed");
        while UnixStream::connect(&socket).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "the server has ended");
            std::thread::sleep(Duration::from_millis(5));
        }
        let client = redis::Client::open(format!("unix://{}", socket.display())).unwrap();
        let connection = Mutex::new((client.get_connection().unwrap(), Vec::new()));
        Self { connection, process, _folder: folder }
    }

    /// `time` is in milliseconds since 1970.
    pub(super) fn run(&self, call: &Call, time: u64) -> RedisResult<Value> {
        let (connection, scripts) = &mut *self.connection.lock().unwrap();
        let Call { script, keys, arguments } = call;
        let place =
            scripts.iter().position(|(hash, _)| *hash == script.hash).unwrap_or_else(|| {
                scripts.push((&script.hash, Script::new(&format!("{CLOCK}{}", script.source))));
                scripts.len() - 1
            });
        scripts[place].1.key(keys).arg(arguments).arg(time).invoke(connection)
    }

    pub(super) fn get<T: FromRedisValue>(&self, command: &[&str]) -> T {
        let connection = &mut self.connection.lock().unwrap().0;
        redis::cmd(command[0]).arg(&command[1..]).query(connection).unwrap()
    }

    /// All that it has received and sent.
    pub(super) fn bytes(&self) -> u64 {
        let info: redis::InfoDict = self.get(&["INFO", "stats"]);
        ["total_net_input_bytes", "total_net_output_bytes"]
            .iter()
            .filter_map(|it| info.get::<u64>(it))
            .sum()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
