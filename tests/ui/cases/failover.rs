use resilience_core::{Unavailable, bulkhead, circuit_breaker, failover, rate_limit, timeout};

type Result<T = usize> = std::result::Result<T, Unavailable>;

#[failover(as = host)] // mistake
async fn no_targets() -> Result {
    Ok(host.len())
}

#[failover(over = ["a", "b"])] // mistake
async fn no_variable() -> Result {
    Ok(1)
}

#[failover(over = [(1, 2)], as = (host, port))] // mistake
async fn pattern() -> Result {
    Ok(1)
}

#[failover(over = ["a", "b"], as = host)] // mistake
async fn taken(host: &str) -> Result {
    Ok(host.len())
}

#[failover(over = ["a", "b"], as = host)]
#[circuit_breaker] // mistake
async fn no_key() -> Result {
    Ok(host.len())
}

#[failover(over = ["a", "b"], as = host)]
#[rate_limit(key = tenant, rate = 5)] // mistake
async fn other_key(tenant: &str) -> Result {
    Ok(host.len() + tenant.len())
}

#[failover(over = ["a", "b"], as = host, max_targets = 1001)] // mistake
async fn too_many() -> Result {
    Ok(host.len())
}

#[failover(over = &hosts, as = host)] // mistake
fn shadowed(hosts: Vec<String>) -> impl Future<Output = Result> {
    let hosts = hosts.len();
    async move { Ok(host.len() + hosts) }
}

#[failover(over = 0..2, as = index)]
async fn borrowed(buffer: &mut [usize]) -> Result<&mut usize> { // mistake
    Ok(&mut buffer[index])
}

#[failover(over = hosts?, as = host)] // mistake
async fn escapes(hosts: Result<Vec<usize>>) -> Result {
    Ok(host)
}

#[failover(over = [std::time::Duration::MAX], as = patience)]
#[timeout(total = patience)] // mistake
async fn total_of_one_target() -> Result {
    Ok(1)
}

#[rate_limit(rate = 5, rules = Unavailable)] // mistake
async fn rules_with_nothing_to_settle() -> Result {
    Ok(1)
}

#[rate_limit(rate = 5, key_labels = 8)] // mistake
async fn labels_with_no_key() -> Result {
    Ok(1)
}

struct Client;

#[failover(over = ["a", "b"], as = host)] // mistake
impl Client {
    async fn on_the_block(&self) -> Result {
        Ok(host.len())
    }
}

#[bulkhead(max = 5)]
impl Client {
    #[failover(over = ["a", "b"], as = host)] // mistake
    async fn under_a_block(&self) -> Result {
        Ok(host.len())
    }
}

fn main() {}
