//! The rules that keep a stale value from the wrong caller.

use syn::Result;

use crate::error::reject;
use crate::model::{Attributes, Fallback, Function, Input, Passing, Stale};

pub(super) fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    let Some(Fallback { stale: Some(stale), .. }) = &attributes.fallback else {
        return Ok(());
    };
    skipped(stale, function)?;

    let is_written_to =
        |input: &&Input| matches!(input.passing, Passing::Mutable(_)) && !stale.skips(input);
    if let Some(output) = function.arguments().find(is_written_to) {
        return reject(
            output.span,
            "a stale answer would not write to this `&mut` argument; return the data instead, or list it in \
             `skip(…)` if the caller does not need that",
        );
    }

    if !attributes.rules.may_ignore() {
        return reject(
            stale.span,
            "`stale` must tell \"forbidden\" or \"deleted\", which remove the old value, from an outage; \
             name those errors with `rules = …` or `ignore = …`, or write `ignore = |_| false` if there are none",
        );
    }
    Ok(())
}

fn skipped(stale: &Stale, function: &Function) -> Result<()> {
    for name in &stale.skipped {
        let named: Vec<_> =
            function.inputs.iter().filter(|input| input.bindings.contains(name)).collect();
        let problem = match named[..] {
            [] => format!("this function has no argument `{name}` to skip"),
            [input] if input.is_receiver() => {
                "`self` is never part of the key; remove it here, and use `scope`".into()
            }
            [input] if input.bindings.iter().all(|binding| stale.skipped.contains(binding)) => {
                continue;
            }
            [_] => "an argument is skipped as a whole; list every variable of its pattern".into(),
            _ => format!("several arguments are spelt `{name}`; rename one"),
        };
        return reject(name.span(), problem);
    }
    Ok(())
}
