//! Several rate limits on one function.

use resilience_grammar::Policy;
use syn::Result;

use crate::error::reject;
use crate::model::Attributes;

pub(super) fn validate(attributes: &Attributes) -> Result<()> {
    let limits: Vec<_> = attributes.all(Policy::RateLimit).collect();
    for (index, limit) in limits.iter().enumerate().filter(|_| limits.len() > 1) {
        if limit.name.is_none() {
            return reject(
                limit.span,
                "several rate limits on one function each need a name; write one, as in \
                 `name = \"sms_per_day\"`",
            );
        }
        let Some(name) = limit.literal_name() else { continue };
        let mut earlier = limits[..index].iter().filter_map(|other| other.literal_name());
        if earlier.any(|other| other.value() == name.value()) {
            return reject(
                name.span(),
                "this rate limit is on the function twice; keep one, or rename one",
            );
        }
    }
    Ok(())
}
