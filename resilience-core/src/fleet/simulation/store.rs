//! The few commands that a fleet uses, in memory.

use std::collections::BTreeMap;

use redis::Value;

#[derive(Default)]
struct StoredValue {
    /// A hash's fields, a sorted set's members with their scores, or a string under the empty name.
    fields: BTreeMap<String, String>,
    expires: Option<u64>,
}

#[derive(Default)]
pub(super) struct MemoryStore {
    entries: BTreeMap<String, StoredValue>,
    /// How often each command has run.
    pub(super) counts: BTreeMap<String, u64>,
}

fn text(text: impl Into<String>) -> Value {
    Value::BulkString(text.into().into_bytes())
}

impl MemoryStore {
    pub(super) fn flush(&mut self) {
        self.entries.clear();
    }

    pub(super) fn delete(&mut self, key: &str) {
        self.entries.remove(key).expect("it is there");
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = (&str, bool)> {
        self.entries.iter().map(|(key, entry)| (&**key, entry.expires.is_some()))
    }

    /// `now` is in milliseconds.
    pub(super) fn run(&mut self, command: &[String], now: u64) -> Value {
        *self.counts.entry(command[0].clone()).or_default() += 1;
        let [name, key, arguments @ ..] = command else {
            return Value::Array(vec![
                text((now / 1000).to_string()),
                text((now % 1000 * 1000).to_string()),
            ]);
        };
        let is_over = |entry: &StoredValue| entry.expires.is_some_and(|expires| expires <= now);
        let mut entry =
            self.entries.remove(key).filter(|entry| !is_over(entry)).unwrap_or_default();
        let value = entry.run(name, arguments, now);
        if !entry.fields.is_empty() {
            self.entries.insert(key.clone(), entry);
        }
        value
    }
}

impl StoredValue {
    fn run(&mut self, command: &str, arguments: &[String], now: u64) -> Value {
        let number = |text: &String| text.parse::<f64>().unwrap();
        let is_within = |score: &String| {
            (number(&arguments[0])..=number(&arguments[1])).contains(&number(score))
        };
        let after = |millis: &String| Some(now + millis.parse::<u64>().unwrap());
        let fields = &mut self.fields;
        match command {
            "GET" => return fields.get("").map_or(Value::Nil, text),
            "HGET" => return fields.get(&arguments[0]).map_or(Value::Nil, text),
            "HGETALL" => {
                return Value::Array(fields.iter().flat_map(|(a, b)| [text(a), text(b)]).collect());
            }
            "ZCOUNT" => {
                return Value::Int(
                    fields.values().filter(|score| is_within(score)).count().try_into().unwrap(),
                );
            }
            "ZRANGEBYSCORE" => {
                let members = fields.iter().filter(|(_, score)| is_within(score));
                let with_score = |(member, score)| {
                    [text(member), text(score)].into_iter().take(arguments.len() - 1)
                };
                return Value::Array(members.flat_map(with_score).collect());
            }
            "SET" if arguments[1] == "NX" && !fields.is_empty() => return Value::Nil,
            "SET" => {
                fields.insert(String::new(), arguments[0].clone());
                self.expires = after(arguments.last().unwrap());
            }
            "HSET" => {
                fields.extend(arguments.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())));
            }
            "HSETNX" => {
                _ = fields.entry(arguments[0].clone()).or_insert_with(|| arguments[1].clone());
            }
            "ZADD" => _ = fields.insert(arguments[1].clone(), arguments[0].clone()),
            "HDEL" | "ZREM" => fields.retain(|field, _| !arguments.contains(field)),
            "ZREMRANGEBYSCORE" => fields.retain(|_, score| !is_within(score)),
            "PEXPIRE" => self.expires = after(&arguments[0]),
            _ => panic!("`{command}` is not among the permissions that the docs list"),
        }
        Value::Okay
    }
}
