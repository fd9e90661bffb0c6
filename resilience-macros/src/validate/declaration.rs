//! What an attribute must say about its instance, and what that may depend on.

use proc_macro2::TokenTree;
use resilience_grammar::Role;
use syn::{Error, Expr, Generics, Result};

use crate::error::reject;
use crate::model::{Attribute, Input, Setting};
use crate::tokens::flatten;

/// A named instance may get it from elsewhere, which only the registry can tell.
pub(super) fn required_setting(attribute: &Attribute) -> Result<()> {
    let is_written = (attribute.settings.iter()).any(|setting| {
        setting.parameter.role == Role::RequiredSetting || setting.parameter.waives_required()
    });
    match attribute.policy.required() {
        Some(required) if !is_written && attribute.name.is_none() => {
            let (policy, setting, usage) =
                (attribute.policy.name(), required.name, required.usage());
            let waiver = (attribute.policy.parameters().iter())
                .find(|parameter| parameter.role == Role::Waiver)
                .map_or_else(String::new, |waiver| format!(" or `{}`", waiver.usage()));
            reject(
                attribute.span,
                format!(
                    "`#[{policy}]` needs `{setting}`; write `{usage}`{waiver}, or the `name` of one that has it"
                ),
            )
        }
        _ => Ok(()),
    }
}

pub(super) fn constants(
    attribute: &Attribute,
    generics: &Generics,
    inputs: &[Input],
) -> Result<()> {
    let name = attribute.name.iter().map(|expr| ("name", expr, attribute.policy.takes_key()));
    attribute.computed().try_for_each(|setting| computed(attribute, setting))?;
    let settings = (attribute.settings.iter().filter(|setting| !setting.is_computed))
        .map(|setting| (setting.parameter.name, &setting.expr, false));
    for (name, expr, could_be_a_key) in
        name.chain(settings).filter(|(_, expr, _)| !matches!(expr, Expr::Lit(_)))
    {
        let is_generic = |token: &TokenTree| {
            let TokenTree::Ident(word) = token else { return false };
            word == "Self"
                || generics.type_params().any(|parameter| parameter.ident == *word)
                || generics.const_params().any(|parameter| parameter.ident == *word)
        };
        let problem = if flatten(expr).iter().any(is_generic) {
            "cannot depend on `Self` or a generic parameter; name the type, or use a free constant"
        } else if !inputs.iter().any(|input| input.is_mentioned_in(expr)) {
            continue;
        } else if could_be_a_key {
            "is fixed at compile time; for one instance for each value of an argument, write `key = …`"
        } else {
            "is fixed at compile time and cannot depend on an argument; write a literal or a constant"
        };
        return Err(Error::new_spanned(expr, format!("`{name}` {problem}")));
    }
    Ok(())
}

fn computed(attribute: &Attribute, setting: &Setting) -> Result<()> {
    let problem = if !attribute.policy.can_compute(setting.parameter) {
        "cannot depend on an argument; write a literal or a constant (only `rate`, `max`, and a \
         timeout's `after` and `total` can be computed for each call)"
    } else if attribute.policy.takes_key() && attribute.key.is_none() {
        "can depend on an argument only beside a `key`, which says whose limit it is; add one, as in \
         `key = tenant.id`"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(&setting.expr, format!("`{}` {problem}", setting.parameter.name)))
}
