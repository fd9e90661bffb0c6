//! The rules that span several attributes, or an attribute and its function.

mod declaration;
mod hedge;
mod quotas;
mod repeats;
mod reuse;
mod stale;
mod way_of_running;

use syn::Result;

use crate::model::{Attributes, Function};

pub fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    way_of_running::blocking(attributes, function)?;
    way_of_running::stream(attributes, function)?;
    for attribute in &attributes.written {
        declaration::required_setting(attribute)?;
        declaration::constants(attribute, function)?;
    }
    quotas::validate(attributes)?;
    hedge::validate(attributes, function)?;
    repeats::critical(attributes)?;
    repeats::timed_out(attributes)?;
    stale::validate(attributes, function)?;
    if attributes.retry.is_some() {
        reuse::returned_borrow(function)?;
    }
    reuse::self_in_rules(attributes, function)
}
