use resilience_core::{Unavailable, failover};

#[failover(over = count, as = _host)] // mistake
async fn not_iterable(count: u32) -> Result<u32, Unavailable> {
    Ok(1)
}

#[failover(over = hosts, as = host, spread)] // mistake
async fn not_countable(hosts: impl Iterator<Item = u32>) -> Result<u32, Unavailable> {
    Ok(host)
}

struct Ticket(u32);

#[failover(over = [1, 2], as = host)]
async fn not_reusable(ticket: Ticket) -> Result<u32, Unavailable> { // mistake
    Ok(ticket.0 + host)
}

fn main() {}
