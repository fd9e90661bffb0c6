//! What to say about an argument that an attribute does not have.

use proc_macro2::Ident;
use resilience_grammar::{Parameter, Policy};
use syn::Error;

pub fn argument(policy: Policy, name: &Ident) -> Error {
    let advice = advice(policy, &name.to_string()).unwrap_or_else(|| {
        let names = policy.parameters().iter().map(|parameter| format!("`{}`", parameter.name));
        format!("its arguments are {}", names.collect::<Vec<_>>().join(", "))
    });
    Error::new(name.span(), format!("`#[{}]` has no argument `{name}`; {advice}", policy.name()))
}

/// A word with no value: a misspelt flag or, on a fallback, a function without its `fn =`.
pub fn bare_word(policy: Policy, word: &Ident) -> Error {
    if policy == Policy::Fallback && nearest(policy, &word.to_string()).is_none() {
        let form = if word.to_string().starts_with(char::is_uppercase) { "value" } else { "fn" };
        return Error::new(word.span(), format!("arguments have names, as in `{form} = {word}`"));
    }
    argument(policy, word)
}

fn advice(policy: Policy, name: &str) -> Option<String> {
    if let Some(ours) = policy.translation(name) {
        return Some(format!(
            "that is Resilience4j's name for `{}`, as in `{}`",
            ours.name,
            ours.usage()
        ));
    }
    if let Some(advice) = false_friend(policy, name) {
        return Some(advice.into());
    }
    let on_another = |find: fn(Policy, &str) -> Option<&'static Parameter>| {
        Policy::ALL.into_iter().find_map(|other| {
            Some(format!(
                "write `#[{}({})]` on this function",
                other.name(),
                find(other, name)?.usage()
            ))
        })
    };
    if let Some(other) = Policy::named(name) {
        return Some(format!("write `#[{}(…)]` as an attribute of its own", other.name()));
    }
    on_another(Policy::parameter)
        .or_else(|| Some(format!("did you mean `{}`?", nearest(policy, name)?)))
        .or_else(|| on_another(Policy::translation))
}

/// Names for which the nearest spelling would be bad advice.
fn false_friend(policy: Policy, name: &str) -> Option<&'static str> {
    Some(match (policy, &*name.replace('_', "").to_lowercase()) {
        (_, "recordexceptions" | "recordfailurepredicate") => {
            "every error is a failure; name the opposite, those that are not, with `ignore = |error| …`"
        }
        (Policy::Fallback, "name") => {
            "a fallback belongs to its function and is named by that, so remove it"
        }
        (Policy::CircuitBreaker, "maxfailures" | "failurethreshold" | "threshold") => {
            "write `consecutive_failures = 5` for a number in a row, or `failure_rate = 50` for a percentage"
        }
        (Policy::Bulkhead, "maxqueue") => "did you mean `queue`?",
        (Policy::Bulkhead | Policy::RateLimit, "maxwait" | "timeout") => {
            "write `wait = \"250ms\"` to limit queueing, or `#[timeout(\"2s\")]` to limit the body"
        }
        _ => return None,
    })
}

fn nearest(policy: Policy, name: &str) -> Option<&'static str> {
    resilience_grammar::nearest(name, policy.parameters().iter().map(|parameter| parameter.name))
}
