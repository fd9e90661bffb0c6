use resilience_core::{Unavailable, bulkhead, rate_limit, retry, timeout};

#[rate_limit(rate = quota)] // mistake
async fn no_key(quota: u32) -> Result<u32, Unavailable> {
    Ok(quota)
}

#[retry(attempts = tries)] // mistake
async fn other_setting(tries: u32) -> Result<u32, Unavailable> {
    Ok(tries)
}

#[bulkhead(key = tenant, max = share)] // mistake
async fn no_integer(tenant: u32, share: f64) -> Result<u32, Unavailable> {
    Ok(1)
}

#[timeout(after = millis)] // mistake
async fn no_duration(millis: u64) -> Result<u32, Unavailable> {
    Ok(1)
}

struct Client(u32);

#[rate_limit(key = self.0, rate = 5, per = period)] // mistake
impl Client {
    async fn one(&self, period: std::time::Duration) -> Result<u32, Unavailable> {
        Ok(period.subsec_nanos())
    }

    async fn two(&self, period: std::time::Duration) -> Result<u32, Unavailable> {
        Ok(period.subsec_nanos())
    }
}

fn main() {}
