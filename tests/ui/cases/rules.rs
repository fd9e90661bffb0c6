use resilience_core::{Rules, Unavailable, circuit_breaker, retry};

struct Api;

impl Rules<Unavailable> for Api {}

#[circuit_breaker(rules = Api)] // mistake
async fn another_error_type() -> std::io::Result<u32> {
    Ok(1)
}

#[circuit_breaker(rules = Unavailable::may_have_run)] // mistake
async fn a_function() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(rules = Api)]
#[retry(rules = Api)] // mistake
async fn twice() -> Result<u32, Unavailable> {
    Ok(1)
}

mod reqwest {
    pub struct Response;
}

#[retry]
async fn status_not_judged() -> Result<reqwest::Response, Unavailable> { // mistake
    Ok(reqwest::Response)
}

#[circuit_breaker(rules = Api)] // mistake
async fn status_not_in_the_rules() -> Result<reqwest::Response, Unavailable> {
    Ok(reqwest::Response)
}

struct HttpResponse;

#[circuit_breaker]
async fn actix_handler() -> Result<HttpResponse, Unavailable> { // mistake
    Ok(HttpResponse)
}

fn main() {}
