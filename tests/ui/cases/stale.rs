use resilience_core::{Unavailable, fallback};

struct Client;

#[fallback(stale = "5m", scope = ())] // mistake
async fn no_ignore(_id: u32) -> Result<u32, Unavailable> {
    todo!()
}

#[fallback(stale = "5m", ignore = |_| false, skip(di), scope = ())] // mistake
async fn skips_a_stranger(_id: u32) -> Result<u32, Unavailable> {
    todo!()
}

#[fallback(value = 1, scope = ())] // mistake
async fn stray_scope(_id: u32) -> Result<u32, Unavailable> {
    todo!()
}

#[fallback(stale = "5m", ignore = |_| false, scope = ())]
async fn key_is_not_hash(_ratio: f64) -> Result<u32, Unavailable> { // mistake
    todo!()
}

#[fallback(stale = "5m", ignore = |_| false, scope = ())]
async fn key_is_not_clone(_client: &Client) -> Result<u32, Unavailable> { // mistake
    todo!()
}

#[fallback(stale = "5m", ignore = |_| false, scope = ())]
async fn value_is_not_clone(_id: u32) -> Result<Client, Unavailable> { // mistake
    todo!()
}

#[fallback(stale = "5m", ignore = |_| false, scope = ())]
async fn writes_to(_out: &mut Vec<u8>) -> Result<u32, Unavailable> { // mistake
    todo!()
}

#[resilience_core::timeout("1s")]
#[fallback(stale = "5m", only_unavailable, scope = ())] // mistake
async fn only_unavailable_is_not_enough(_id: u32) -> Result<u32, Unavailable> {
    todo!()
}

fn main() {}
