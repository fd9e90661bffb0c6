//! The gateway's own data. A real one would read its tenants and providers from a database.

use reqwest::Url;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Eq)]
pub struct Tenant {
    pub name: &'static str,
    pub tokens_per_hour: u64,
}

pub const ENTERPRISE: &Tenant = &Tenant { name: "enterprise", tokens_per_hour: 100_000_000 };
pub const TEAM: &Tenant = &Tenant { name: "team", tokens_per_hour: 10_000_000 };
pub const TRIAL: &Tenant = &Tenant { name: "trial", tokens_per_hour: 200 };
pub const TENANTS: [&Tenant; 3] = [ENTERPRISE, TEAM, TRIAL];

pub struct Provider {
    pub name: &'static str,
    pub url: Url,
    pub calls_per_second: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Prompt {
    pub max_tokens: u32,
    /// Nobody is waiting for the answer.
    #[serde(default)]
    pub is_batch: bool,
}

/// An answer has one token on each line, so the count does not depend on how it is cut into chunks.
pub fn count_tokens(chunk: &[u8]) -> u64 {
    chunk.iter().map(|&byte| u64::from(byte == b'\n')).sum()
}
