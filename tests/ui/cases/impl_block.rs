//! A mistake in a block's attribute is one error, however many methods there are.
use resilience_core::{Unavailable, bulkhead, circuit_breaker, fallback, hedge, retry, timeout, unguarded};

type Result = std::result::Result<u32, Unavailable>;

struct Client<const N: usize>;

#[circuit_breaker(windw = 10)] // mistake
impl Client<0> {
    async fn a(&self) -> Result { Ok(1) }
    #[unguarded]
    async fn b(&self) -> Result { Ok(1) }
}

#[circuit_breaker(failure_rate = 200)] // mistake
impl Client<1> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[fallback(value = 0)] // mistake
impl Client<3> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[hedge(idempotent)] // mistake
impl Client<14> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[retry(idempotent)] // mistake
impl Client<4> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[bulkhead(max = 1, stream)] // mistake
impl Client<5> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[timeout(idle = "1s")] // mistake
impl Client<6> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[retry] // mistake
#[timeout("1s")]
impl Client<7> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[retry] // mistake
#[circuit_breaker(critical)]
impl Client<8> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[circuit_breaker] // mistake
impl Client<9> {
    fn a(&self) -> std::io::Result<u32> { Ok(1) }
    async fn b() -> Result { Ok(1) }
}

#[circuit_breaker(ignore = str::is_empty)] // mistake
impl Client<11> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[circuit_breaker(rules = Client::<0>)] // mistake
impl Client<12> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[circuit_breaker(key = 0.5_f32)] // mistake
impl Client<13> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[bulkhead(max = N)] // mistake
impl<const N: usize> Client<N> {
    async fn c(&self) -> Result { Ok(1) }
    async fn d(&self) -> Result { Ok(1) }
}

fn main() {}
