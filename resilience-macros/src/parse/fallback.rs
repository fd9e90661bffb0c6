//! The arguments of `#[fallback]` that say what it serves.

use resilience_grammar::Role;
use syn::{Expr, Result};

use super::arguments::{Argument, Written};
use super::value::Value;
use crate::error::reject;
use crate::model::{Answer, Fallback, Form, Stale};

pub fn read(written: &Written) -> Result<Fallback> {
    let (answer, last_resort) = answers(written)?;
    if answer.is_none() && written.with_role(Role::Stale).is_none() {
        return reject(
            written.span,
            "`#[fallback]` needs something to serve; write `fn = my_fallback`, `value = …`, `error = |_| …` \
             or `stale = \"5m\"`",
        );
    }
    let only_unavailable = written.with_role(Role::OnlyUnavailable).is_some();
    Ok(Fallback { answer, last_resort, stale: stale(written)?, only_unavailable })
}

/// The answer, and the `error` that may stand beside a function or a value.
fn answers(written: &Written) -> Result<(Option<Answer>, Option<Expr>)> {
    let other = written.with_role(Role::Function).or(written.with_role(Role::Value));
    let last_resort = other.and(written.with_role(Role::Error)).and_then(Argument::expr);
    let mut answers = written.arguments.iter().filter_map(|argument| {
        let form = match argument.parameter.role {
            Role::Function => Form::Function,
            Role::Value => Form::Value,
            Role::Error if other.is_none() => Form::Error,
            _ => return None,
        };
        Some((
            argument.parameter.name,
            Answer { form, expr: argument.expr()?, span: argument.span },
        ))
    });
    match (answers.next(), answers.next()) {
        (Some((first, _)), Some((second, answer))) => reject(
            answer.span,
            format!("a fallback has one answer, so `{second}` cannot join `{first}`; keep one"),
        ),
        (first, _) => Ok((first.map(|(_, answer)| answer), last_resort)),
    }
}

fn stale(written: &Written) -> Result<Option<Stale>> {
    let [stale, capacity, skip, scope] =
        [Role::Stale, Role::Capacity, Role::Skip, Role::Scope].map(|role| written.with_role(role));
    match (stale, capacity.or(skip).or(scope)) {
        (Some(stale), _) => {
            let Some(scope) = scope.and_then(Argument::expr) else {
                return reject(
                    stale.span,
                    "`stale` could serve one caller's value to another, as the body may read more than its \
                     arguments; say whose it is, as in `scope = self.tenant` or `scope = current_user()`, or \
                     write `scope = ()` if equal arguments give everyone the same",
                );
            };
            let skipped = match skip.map(|skip| &skip.value) {
                Some(Value::List(names)) => names.clone(),
                _ => Vec::new(),
            };
            Ok(Some(Stale { span: stale.span, scope, skipped }))
        }
        (None, Some(stray)) => {
            let name = stray.parameter.name;
            let message =
                format!("`{name}` has no effect without `stale`; add that, or remove this");
            reject(stray.span, message)
        }
        (None, None) => Ok(None),
    }
}
