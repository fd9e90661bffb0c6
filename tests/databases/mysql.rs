//! The errors of MySQL and MariaDB, as sqlx's driver reads them.

use sqlx::{Connection, Executor, MySqlConnection};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::support::*;

/// Connects to a server that greets with this error.
async fn greeted_with(number: u16, state: &str) -> sqlx::Result<MySqlConnection> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("mysql://tests@{}", listener.local_addr().unwrap());
    let marker = if state.is_empty() { "" } else { "#" };
    let text = format!("{marker}{state}1213 (40001): a message");
    let payload = [&[0xff][..], &number.to_le_bytes(), text.as_bytes()].concat();
    // Three bytes of length, and the sequence number 0.
    let header = u32::try_from(payload.len()).unwrap().to_le_bytes();
    let greet = async {
        let (mut client, _) = listener.accept().await.unwrap();
        client.write_all(&[&header[..], &payload].concat()).await.unwrap();
        client
    };
    tokio::join!(MySqlConnection::connect(&url), greet).0
}

#[tokio::test]
async fn each_documented_error_is_treated_by_its_number_or_its_state() {
    for (number, state, expected) in [
        (1062, "23000", IGNORED),      // ER_DUP_ENTRY
        (1153, "08S01", IGNORED),      // ER_NET_PACKET_TOO_LARGE
        (1265, "01000", IGNORED),      // WARN_DATA_TRUNCATED
        (1366, "HY000", IGNORED),      // ER_TRUNCATED_WRONG_VALUE_FOR_FIELD
        (1406, "22001", IGNORED),      // ER_DATA_TOO_LONG
        (1644, "45000", IGNORED),      // ER_SIGNAL_EXCEPTION
        (3819, "HY000", IGNORED),      // ER_CHECK_CONSTRAINT_VIOLATED
        (1205, "HY000", ONLY_RETRIED), // ER_LOCK_WAIT_TIMEOUT
        (1213, "40001", ONLY_RETRIED), // ER_LOCK_DEADLOCK
        (1290, "HY000", ONLY_RETRIED), // ER_OPTION_PREVENTS_STATEMENT
        (3572, "HY000", ONLY_RETRIED), // ER_LOCK_NOWAIT
        (1052, "23000", NEITHER),      // ER_NON_UNIQ_ERROR
        (1064, "42000", NEITHER),      // ER_PARSE_ERROR
        (1105, "HY000", NEITHER),      // ER_UNKNOWN_ERROR
        (1038, "HY001", NEITHER),      // ER_OUT_OF_SORTMEMORY
        (1104, "42000", NEITHER),      // ER_TOO_BIG_SELECT
        (1142, "42000", NEITHER),      // ER_TABLEACCESS_DENIED_ERROR
        (1143, "42000", NEITHER),      // ER_COLUMNACCESS_DENIED_ERROR
        (1227, "42000", NEITHER),      // ER_SPECIFIC_ACCESS_DENIED_ERROR
        (1370, "42000", NEITHER),      // ER_PROCACCESS_DENIED_ERROR
        (1040, "", BOTH),              // ER_CON_COUNT_ERROR
        (1114, "HY000", BOTH),         // ER_RECORD_FILE_FULL
        (1203, "42000", BOTH),         // ER_TOO_MANY_USER_CONNECTIONS
        (1053, "08S01", IN_DOUBT),     // ER_SERVER_SHUTDOWN
        (1927, "70100", IN_DOUBT),     // MariaDB's ER_CONNECTION_KILLED
        (1045, "28000", ONLY_COUNTED), // ER_ACCESS_DENIED_ERROR
        (1049, "42000", ONLY_COUNTED), // ER_BAD_DB_ERROR
        (1317, "70100", ONLY_COUNTED), // ER_QUERY_INTERRUPTED
        (3024, "HY000", ONLY_COUNTED), // ER_QUERY_TIMEOUT
    ] {
        assert_treated(greeted_with(number, state).await, expected);
    }
}

#[tokio::test]
#[ignore = "needs a MySQL 8 or later, and an empty database of it in MYSQL_URL"]
async fn a_real_server_agrees() {
    let url = std::env::var("MYSQL_URL").unwrap();
    let mut holder = MySqlConnection::connect(&url).await.unwrap();
    let tables = "
        CREATE TABLE users (id int PRIMARY KEY, age int CHECK (age > 0), size enum('s'), name char(3));
        INSERT INTO users (id) VALUES (1), (2);
        BEGIN; SELECT * FROM users WHERE id = 2 FOR UPDATE";
    holder.execute(tables).await.unwrap();
    for (statement, expected) in [
        ("INSERT INTO users (id) VALUES (1)", IGNORED),
        ("INSERT INTO users (age) VALUES (1)", IGNORED),
        ("INSERT INTO users (id, age) VALUES (3, 0)", IGNORED),
        ("INSERT INTO users (id, age) VALUES (3, 'old')", IGNORED),
        ("INSERT INTO users (id, size) VALUES (3, 'xl')", IGNORED),
        ("INSERT INTO users (id, name) VALUES (3, 'too long')", IGNORED),
        ("SIGNAL SQLSTATE '45000'", IGNORED),
        ("SELECT * FROM users FOR UPDATE NOWAIT", ONLY_RETRIED),
        ("SET innodb_lock_wait_timeout = 1; DELETE FROM users", ONLY_RETRIED),
        ("START TRANSACTION READ ONLY; DELETE FROM users", ONLY_RETRIED),
        ("SELEKT", NEITHER),
        ("SELECT id FROM users a, users b", NEITHER),
        ("SELECT /*+ MAX_EXECUTION_TIME(50) */ * FROM users WHERE sleep(60)", ONLY_COUNTED),
        ("KILL QUERY connection_id()", ONLY_COUNTED),
        ("USE no_such_database", ONLY_COUNTED),
    ] {
        let mut connection = MySqlConnection::connect(&url).await.unwrap();
        assert_treated(connection.execute(statement).await, expected);
    }
    holder.execute("DROP TABLE users").await.unwrap();
}
