use resilience_core::{Unavailable, fallback};

thread_local!(static USER: u32 = 7);

#[fallback(stale = "5m", ignore = |_| false)] // mistake
async fn reads_its_user_from_elsewhere(page: u32) -> Result<u32, Unavailable> {
    Ok(USER.with(|user| user + page))
}

struct Client;

impl Client {
    #[fallback(stale = "5m", ignore = |_| false)] // mistake
    async fn method(&self, _id: u32) -> Result<u32, Unavailable> {
        Ok(1)
    }
}

fn main() {}
