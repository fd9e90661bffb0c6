use resilience_core::{Cause, Unavailable, fallback};

type Found = Result<Option<String>, Unavailable>;

#[fallback(fn = cached)] // mistake
async fn now(_id: u32) -> Found {
    todo!()
}

fn cached(_id: u32) -> Option<String> {
    None
}

#[fallback(fn = from_replica)] // mistake
async fn later(_id: u32) -> Found {
    todo!()
}

async fn from_replica(_id: u32, _: Cause<Option<String>, Unavailable>) -> Option<String> {
    None
}

fn main() {}
