"""Asks a real rust-analyzer for completions in annotated code, over LSP.

Usage: complete.py RUST_ANALYZER CRATE_DIRECTORY, for a crate that depends on resilience-core.
"""

import json
import subprocess
import sys
from pathlib import Path

HEADER = """\
use resilience_core::{Unavailable, bulkhead, circuit_breaker, fallback, retry};
pub struct Client { pub tenant: String }
"""
FUNCTION = "pub async fn price(sku: &str) -> Result<u32, Unavailable> { Ok(sku.len() as u32) }"
BLOCK = "impl Client { pub async fn get(&self) -> Result<u32, Unavailable> { Ok(1) } }"
GENERATED = ["call", "instances", "isolated", "witness", "site", "holds", "slot0", "plan", "__resilience"]

# The code with `$` for the cursor, what must be offered there, and what must not.
CASES = [
    ("#[retry(att$)] " + FUNCTION, ["attempts", "idempotent"], ["window", "sku"]),
    ("#[retry($)] " + FUNCTION, ["attempts"], ["window", "vacancy"]),
    ("#[retry(attempts = 2, $)] " + FUNCTION, ["delay"], ["window"]),
    ("#[retry(attempts = 2, d$)] " + FUNCTION, ["delay"], ["attempts"]),
    ("#[retry] #[bulkhead(m$)] #[circuit_breaker] " + FUNCTION, ["max", "max_keys"], ["attempts"]),
    ("#[fallback(f$)] " + FUNCTION, ["fn", "fail_if"], []),
    ("#[circuit_breaker(key = s$)] " + FUNCTION, ["sku"], GENERATED),
    ("#[circuit_breaker(ignore = |error| error.k$)] " + FUNCTION, ["kind"], []),
    ("#[circuit_breaker(ignore = |error| error.$)] " + FUNCTION, ["kind"], []),
    ("#[circuit_breaker(w$)] " + BLOCK, ["window"], ["attempts"]),
    ("#[circuit_breaker(key = self.t$)] " + BLOCK, ["tenant"], []),
    ("#[circuit_breaker] " + BLOCK.replace("pub async", "#[retry(a$)] pub async"), ["attempts"], ["window"]),
    ("#[retry] #[fallback(value = 0)] " + FUNCTION.replace("Ok(", "s$; Ok("), ["sku"], GENERATED),
    ("#[retry] #[bulkhead(max = 1)] " + BLOCK.replace("Ok(", "s$; Ok("), ["self"], GENERATED),
    ("#[retry] " + BLOCK.replace("Ok(", "self.$; Ok("), ["tenant"], []),
]


class Server:
    def __init__(self, program, crate):
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=crate)
        self.requests = 0

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, is_wanted):
        while True:
            header = self.process.stdout.readline()
            if not header:
                sys.exit("rust-analyzer has ended")
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(int(header.split(b":")[1])))
            if is_wanted(message):
                return message

    def ask(self, method, params):
        self.requests += 1
        self.send(id=self.requests, method=method, params=params)
        answer = self.wait_for(lambda message: message.get("id") == self.requests and "method" not in message)
        # Content modified, or cancelled by the server: the protocol says to ask again.
        if answer.get("error", {}).get("code") in (-32801, -32802):
            return self.ask(method, params)
        return answer["result"]


def main():
    crate = Path(sys.argv[2]).resolve()
    uri = (crate / "src/lib.rs").as_uri()
    server = Server(sys.argv[1], crate)
    server.ask("initialize", {
        "rootUri": crate.as_uri(),
        "capabilities": {"experimental": {"serverStatusNotification": True}},
        "initializationOptions": {"checkOnSave": False, "cachePriming": {"enable": False}},
    })
    server.send(method="initialized", params={})
    server.wait_for(lambda message: message.get("method") == "experimental/serverStatus" and message["params"]["quiescent"])
    document = {"uri": uri, "languageId": "rust", "version": 0, "text": ""}
    server.send(method="textDocument/didOpen", params={"textDocument": document})

    def write(version, code):
        change = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": HEADER + code}]}
        server.send(method="textDocument/didChange", params=change)

    failures = 0
    for version, (code, wanted, unwanted) in enumerate(CASES, 1):
        write(version, code.replace("$", ""))
        position = {"line": HEADER.count("\n"), "character": code.index("$")}
        result = server.ask("textDocument/completion", {"textDocument": {"uri": uri}, "position": position})
        offered = {item.get("filterText", item["label"]) for item in (result or {}).get("items", [])}
        missing, stray = set(wanted) - offered, set(unwanted) & offered
        failures += bool(missing or stray)
        print(f"missing {missing}, stray {stray}:" if missing or stray else "ok:", code)

    write(len(CASES) + 1, '#[retry(when = |_| true)] #[bulkhead(max = 1, key = self.tenant)] ' + BLOCK
          + '\n#[circuit_breaker(name = "a", ignore = |error| error.may_have_run())] #[fallback(value = 0)] ' + FUNCTION)
    report = server.ask("textDocument/diagnostic", {"textDocument": {"uri": uri}})
    for diagnostic in report["items"]:
        failures += 1
        print("a false diagnostic:", diagnostic["message"], diagnostic["range"])

    server.ask("shutdown", None)
    server.send(method="exit")
    server.process.wait()
    sys.exit(failures > 0)


main()
