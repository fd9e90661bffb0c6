use super::mask;

#[track_caller]
fn assert_masked(cases: &[(&str, &str)]) {
    let results = cases.iter().map(|&(text, expected)| (mask(text), expected));
    let wrong: Vec<_> = results.filter(|(masked, expected)| masked != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_url_keeps_only_its_scheme_host_and_port() {
    assert_masked(&[
        ("GET (https://app:pw@db.example/v1?key=pw): 503", "GET (https://db.example): 503"),
        ("url (https://chat.example/bot12:pw/send)", "url (https://chat.example)"),
        ("redis://:p@ss@cache:6379/0", "redis://cache:6379"),
        ("https://x-access-token:pw@git.example/repo", "https://git.example"),
        ("http://[::1]:8080/a&b or http://[::1].", "http://[::1]:8080 or http://[::1]."),
        ("mongodb://app:pw@a:27017,b:27017/shop", "mongodb://a:27017,b:27017"),
        ("jdbc:sqlserver://db:1433;user=app;pw=pw", "jdbc:sqlserver://db:1433"),
        ("https://api.example/users/ana@mail.example: 404", "https://api.example: 404"),
        ("https://proxy.example/https://app:pw@db/#pw", "https://proxy.example"),
        (r#"https://app:1a",pw@db/x"#, "https://db"),
        (r#"{"url":"https://x/?k=pw","status":503}"#, r#"{"url":"https://x","status":503}"#),
        (r#"{"a":"http://x","b":"http://app:pw@y"}"#, r#"{"a":"http://x","b":"http://y"}"#),
        (r#"https://x/?q={"a": "b}", "t": "pw"} failed"#, "https://x failed"),
        ("https://x/?q=two words&key=pw", "https://x words"),
        (r#"GET /x?q={"a": 1, "t": "pw"} failed"#, "GET /x failed"),
        ("GET /v1/users?api_key=pw&page=2 failed", "GET /v1/users failed"),
    ]);
}

#[test]
fn a_url_keeps_only_its_scheme_if_its_host_is_unclear() {
    assert_masked(&[
        ("bad URL postgres://app:my pw@db/shop here", "bad URL postgres://… here"),
        ("postgres://app:1 pw@db/shop", "postgres://…"),
        ("postgres://my app:pw@db/shop", "postgres://…"),
        ("https://app:p@ss pw@db/x", "https://…"),
        ("https://to/ken@git.example/repo", "https://…"),
        ("https://app:9pw", "https://…"),
        ("https://app:pa/ss@db.example/v1", "https://…"),
        ("https://app:pa?ss@db.example/v1", "https://…"),
        ("http://db:port/x is down", "http://… is down"),
        ("file:///home/ana/notes", "file://…"),
    ]);
}

#[test]
fn the_value_after_a_secrets_name_is_masked() {
    assert_masked(&[
        ("host=db password=pw user=app", "host=db password=… user=app"),
        (r"password = 'it\'s mine' user=app", "password = '…' user=app"),
        ("Server=db;Password=two words;Port=1", "Server=db;Password=…;Port=1"),
        ("Password=two words;Server=db", "Password=…;Server=db"),
        ("Server=db; Password=two words; User=x", "Server=db; Password=…; User=x"),
        ("Server=db;Password=a b=c;", "Server=db;Password=…;"),
        (
            "password=pw user=app; token: pw is bad; bye",
            "password=… user=app; token: … is bad; bye",
        ),
        ("password=pw failed: no route; bye", "password=… failed: no route; bye"),
        ("invalid api key 'abcd1234'", "invalid api key '…'"),
        ("Incorrect API key provided: sk-abc123xyz", "Incorrect API key provided: …"),
        ("dbPass=hunter2 api_keys=abc123", "dbPass=… api_keys=…"),
        ("user: app password: sesame host: db", "user: app password: … host: db"),
        ("failed to verify password: sesame", "failed to verify password: …"),
        ("failed to parse token: s3same is short", "failed to parse token: … is short"),
        ("Pwd={two words} failed", "Pwd=… failed"),
        ("PGPASSWORD=pw DB_PASS=pw AccountKey=pw==", "PGPASSWORD=… DB_PASS=… AccountKey=…"),
        ("x-api-key: pw was refused", "x-api-key: … was refused"),
        ("password: pw was refused", "password: … was refused"),
        ("bad (token: pw), secret: s3same here", "bad (token: …), secret: … here"),
        (r#"{"accessToken":"a \" b\\","n":1}"#, r#"{"accessToken":"…","n":1}"#),
        (r#"{"secret":1234,"n":1}"#, r#"{"secret":…,"n":1}"#),
        (r#""{\"token\": \"a \\\" b\", \"n\": 1}""#, r#""{\"token\": \"…\", \"n\": 1}""#),
        (r#"Db { password: Some("a) b"), port: 1 }"#, "Db { password: …, port: 1 }"),
        ("{'client_secret' => 'pw'}", "{'client_secret' => '…'}"),
        (r#"token="never closed"#, r#"token="…"#),
        ("login --password pw failed", "login --password … failed"),
        ("ALTER ROLE app PASSWORD 'pw'", "ALTER ROLE app PASSWORD '…'"),
        ("token: sesame was refused", "token: … was refused"),
        ("password: no-entry was refused", "password: … was refused"),
        ("token 'sesame' and API key s3same", "token '…' and API key …"),
        ("the password is s3same", "the password is …"),
        ("<Secret>sesame</Secret> failed", "<Secret>…> failed"),
        ("the token s3same has expired", "the token … has expired"),
    ]);
}

#[test]
fn the_credentials_in_a_header_are_masked() {
    assert_masked(&[
        ("sent Bearer a.b-c, got 401", "sent Bearer …, got 401"),
        ("Authorization: Basic cHc= was refused", "Authorization: … was refused"),
        ("Basic dXNlcjpwYXNz", "Basic …"),
        ("Authorization: Token pw", "Authorization: …"),
        ("Cookie: client=pw", "Cookie: …"),
        ("authorization: bearer pw", "authorization: …"),
        (r#"{"authorization": "Bearer pw", "a": "b"}"#, r#"{"authorization": "…", "a": "b"}"#),
        (r#"Authorization: Digest a="b", response=pw failed"#, "Authorization: … failed"),
        ("Cookie: a=pw; b=pw is too large", "Cookie: … is too large"),
    ]);
}

#[test]
fn credentials_without_a_scheme_and_email_addresses_are_masked() {
    assert_masked(&[
        ("dial app:pw@tcp(db:3306)/shop", "dial …@tcp(db:3306)/shop"),
        (r#"{"dsn":"app:p(w:@x@db"}"#, r#"{"dsn":"…@db"}"#),
        ("ana@mail.example:pw@smtp:587", "…@smtp:587"),
        ("no account for ana.b+shop@mail.example.", "no account for …."),
        ("to <ana@mail.example>,<zoë@mail.example>", "to <…>,<…>"),
        ("Key (email)=(ana@mail.example) already exists", "Key (email)=(…) already exists"),
    ]);
}

#[test]
fn long_random_words_are_masked() {
    assert_masked(&[
        ("provided: pk_demo_7Hq2LmZx9Rt4VbN8sKd3Wf6Y.", "provided: …."),
        ("QZXW7KRT2MNBV4PLDJ6H is unknown", "… is unknown"),
        ("3f9a1c0be47d52a86b90fe13c7d4a258", "…"),
        ("6f1c2a9e-4b7d-4e03-9a5f-d28c71b0e6a4", "…"),
        ("kTq9XbLw2Zr/P7mVd4Hs+Jn8YcQf3Rg/Wx5BzK1t==", "…=="),
        ("POST /bot4711:AAq7Zk2LmX9vRt4Nb8Ws-Kd3Yf6/send", "POST /bot4711:…/send"),
    ]);
}

#[test]
fn nearly_all_random_keys_are_masked() {
    let mut rng = fastrand::Rng::with_seed(1);
    let base64 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    for (alphabet, length) in [(16, 32), (36, 24), (62, 24), (62, 32), (64, 43)] {
        let mut key = || (0..length).map(|_| char::from(base64[rng.usize(..alphabet)])).collect();
        let missed = (0..1000).map(|_| key()).filter(|key: &String| mask(key) != "…").count();
        assert!(missed <= 30, "{missed} of 1,000 keys of {length} from {alphabet} characters");
    }
}

#[test]
fn ordinary_errors_stay_as_they_are() {
    let texts = [
        // io
        "Connection refused (os error 111)",
        "failed to lookup address information: Name or service not known",
        "cannot open /var/lib/postgresql/16/main/pg_wal/archive_status: Permission denied",
        "target/x86_64-unknown-linux-gnu/release/build: No such file or directory (os error 2)",
        r#"Os { code: 104, kind: ConnectionReset, message: "Connection reset by peer" }"#,
        // reqwest, hyper and rustls
        "error sending request for url (http://127.0.0.1:8080): client error (Connect): tcp connect error",
        "HTTP status server error (503 Service Unavailable) for url (https://api.example)",
        "error decoding response body: missing field `access_token` at line 1 column 52",
        "error decoding response body: key must be a string at line 1 column 2",
        "invalid peer certificate: UnsupportedSignatureAlgorithmForPublicKey",
        "peer is incompatible: ServerDoesNotSupportTls12Or13, TLS13_CHACHA20_POLY1305_SHA256",
        "dns error: ec2-203-0-113-25.eu-central-1.compute.example: no record found",
        // sqlx
        r#"error returned from database: duplicate key value violates unique constraint "users_email_key""#,
        r#"error returned from database: password authentication failed for user "app""#,
        r#"violates foreign key constraint "order_items_order_id_fkey" on table "order_items""#,
        "error returned from database: 1062 (23000): Duplicate entry '7' for key 'users.PRIMARY'",
        "1044 (42000): Access denied for user 'app'@'10.0.0.1' to database 'shop'",
        "error returned from database: (code: 2067) UNIQUE constraint failed: users.email",
        "mismatched types; Rust type `core::option::Option<i64>` (as SQL type `INT8`) is not compatible",
        "migration 20240131120000_add_users_table was previously applied but has been modified",
        "pool timed out while waiting for an open connection",
        // tonic
        r#"code: 'The service is currently unavailable', message: "tcp connect error", source: tonic::transport::Error(Transport, ConnectError("tcp connect error", 127.0.0.1:50051))"#,
        r#"metadata: MetadataMap { headers: {"content-type": "application/grpc", "grpc-retry-pushback-ms": "1500"} }"#,
        "h2 protocol error: http2 error: stream error received: ENHANCE_YOUR_CALM",
        "/grpc.health.v1.Health/Check: decoded message length too large: found 18446744073709551615 bytes",
        // others
        "cannot refresh the token: connection refused",
        "failed to get access_token: 503 Service Unavailable",
        "failed to verify password: pool timed out",
        "failed to fetch secret: service unavailable",
        "failed to verify signature: certificate expired",
        "failed to refresh token: broken pipe",
        "could not load the key: Broken pipe (os error 32)",
        r#"Basic realm="api", Basic Authentication, basic HTTP/2, bypass=1, max_keys=10"#,
        "invalid token: expired, the password is too short, expected Option<Token> here",
        r#"Bearer realm="api""#,
        "failed to load key: No such file or directory",
        "missing bearer token; max_tokens=4096; unexpected token '}'; token::Expired",
        "ProvisionedThroughputExceededException at 2024-01-31T12:00:00.123456Z in serde@1.0.2",
        "circuit breaker `shop::auth::refresh_token` is open",
        "is x=1? R&D #4 ://é",
    ];
    assert_masked(&texts.map(|text| (text, text)));
}

const PIECES: [&str; 24] = [
    "://", "a", "B7", "é", " ", "@", ":", "=", ";", ",", "\"", "\\", "'", "(", ")", "/", "?", ".",
    "token", "cookie", "bearer", "password", "--", "a.b",
];

#[test]
fn no_text_causes_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..12).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
        assert!(mask(&text).len() <= 2 * text.len(), "{text}");
    }
}
