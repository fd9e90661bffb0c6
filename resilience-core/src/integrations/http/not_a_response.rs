//! A bound that every type meets, except a response.

use super::response::Response;

/// A response has two implementations, so `Which` cannot be inferred for it. Such an error takes no
/// message of ours, but it prints the trait's name, which is spelt to be read there.
#[allow(non_camel_case_types)]
pub trait for_a_response_write_http_retry_after<Which> {}

pub enum AnyValue {}
pub enum AResponse {}

impl<T> for_a_response_write_http_retry_after<AnyValue> for T {}
impl<T: Response> for_a_response_write_http_retry_after<AResponse> for T {}
