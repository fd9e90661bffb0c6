//! The rules that span several attributes, or an attribute and its function.

mod block;
mod declaration;
mod failover;
mod fair;
mod hedge;
mod quotas;
mod repeats;
mod reuse;
mod stale;
mod way_of_running;

use resilience_grammar::Policy;
use syn::Result;

pub use self::block::block;
use crate::model::{Attributes, Function};

pub fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    way_of_running::blocking(attributes, function)?;
    way_of_running::stream(attributes, function)?;
    failover::validate(attributes, function)?;
    block::key_arguments(attributes, function)?;
    for attribute in attributes.written.iter().filter(|attribute| !attribute.is_inherited()) {
        declaration::required_setting(attribute)?;
        declaration::constants(attribute, &function.item.sig.generics, &function.inputs)?;
        quotas::cost(attribute)?;
        fair::tenant(attribute)?;
    }
    quotas::validate(attributes)?;
    hedge::validate(attributes, function)?;
    repeats::critical(attributes)?;
    repeats::timed_out(attributes)?;
    stale::validate(attributes, function)?;
    if attributes.retry.is_some() {
        reuse::transaction(function)?;
    }
    if let Some(policy) =
        [Policy::Retry, Policy::Failover].into_iter().find(|&it| attributes.has(it))
    {
        reuse::returned_borrow(function, policy)?;
    }
    reuse::shadowed_in_rules(attributes, function)?;
    reuse::self_in_rules(attributes, function)
}
