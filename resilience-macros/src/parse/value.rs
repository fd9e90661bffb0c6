//! Whether a value has its argument's shape. Ranges are left to the compiler.

use resilience_grammar::{Parameter, Role, Shape, Unit};
use syn::{Error, Expr, Ident, Lit, Result};

use crate::model::Literal;
use crate::tokens::bare_expr;

pub enum Value {
    Flag,
    /// A flag that is written `= false`.
    Declined,
    Expr(Expr),
    List(Vec<Ident>),
    /// A setting as written, and its value if it is a literal.
    Setting(Expr, Option<Literal>),
}

pub fn of(parameter: &Parameter, expr: Expr) -> Result<Value> {
    let Parameter { name, shape, .. } = *parameter;
    let Shape::Setting(unit, words) = shape else {
        return match misfit(parameter, bare_expr(&expr)) {
            Some(problem) => Err(Error::new_spanned(expr, format!("`{name}` {problem}"))),
            None => Ok(Value::Expr(expr)),
        };
    };
    let word = |literal: &Lit| {
        let Lit::Str(text) = literal else { return None };
        words.iter().copied().find(|word| word.as_str() == text.value()).map(Literal::Word)
    };
    let literal = match bare_expr(&expr) {
        Expr::Lit(syn::ExprLit { lit, .. }) => {
            word(lit).map_or_else(|| read(lit, unit, parameter), Ok).map(Some)
        }
        _ => Ok(None),
    };
    match literal {
        Ok(literal) => Ok(Value::Setting(expr, literal)),
        Err(problem) => Err(Error::new_spanned(expr, format!("`{name}` {problem}"))),
    }
}

/// What is wrong with the value of an argument that is not a setting.
fn misfit(parameter: &Parameter, expr: &Expr) -> Option<String> {
    let usage = parameter.usage();
    let literal = if let Expr::Lit(literal) = expr { Some(&literal.lit) } else { None };
    let is_module = |path: &syn::ExprPath| {
        path.qself.is_none()
            && path
                .path
                .segments
                .iter()
                .all(|segment| segment.arguments.is_none() && segment.ident != "Self")
    };
    let is_path =
        matches!(expr, Expr::Path(path) if parameter.role == Role::Function || is_module(path));
    match (parameter.shape, literal) {
        (Shape::Name, Some(Lit::Str(_))) => None,
        (Shape::Name, Some(_)) => Some(format!("must be a string; write `{usage}`")),
        (Shape::Path | Shape::Callable, Some(Lit::Str(text))) => {
            Some(format!("takes no quotes; write `{} = {}`", parameter.name, text.value()))
        }
        (Shape::Callable, Some(_)) => Some(format!("must be a path or a closure; write `{usage}`")),
        (Shape::Path, _) if !is_path => Some(match parameter.role {
            Role::Function => format!(
                "must name a function, as in `{usage}` or `fn = Self::method`; for an expression, write `value = …`"
            ),
            _ => format!("must be a path; write `{usage}`"),
        }),
        _ => None,
    }
}

/// The value of a literal, or the rest of a sentence on why it has none.
fn read(literal: &Lit, unit: Unit, parameter: &Parameter) -> std::result::Result<Literal, String> {
    let takes_time = matches!(unit, Unit::Duration | Unit::CountOrDuration);
    let expected = match unit {
        Unit::Percent => "a whole percentage",
        Unit::Count => "a whole number",
        Unit::Factor => "a number",
        Unit::Duration => "a duration with its unit, in quotes",
        Unit::CountOrDuration => "a number of calls, or a duration in quotes",
    };
    let write =
        |value: &str| Err(format!("must be {expected}; write `{} = {value}`", parameter.name));
    let with_unit = |number: &str| match number.parse() {
        Ok(100u64..) => write(&format!("\"{number}ms\"` or `\"{number}s\"")),
        _ => write(&format!("\"{number}s\"")),
    };

    match literal {
        Lit::Int(number) if !is_integer_suffix(number.suffix()) => write(&if takes_time {
            format!("\"{number}\"")
        } else {
            number.base10_digits().to_owned()
        }),
        Lit::Int(number) if unit == Unit::Duration => with_unit(number.base10_digits()),
        Lit::Int(number) if number.base10_digits().starts_with('-') => write(parameter.example),
        // Too large a number gets its range from the compiler, like any other.
        Lit::Int(number) => Ok(Literal::Number(number.base10_parse().unwrap_or(u64::MAX))),
        Lit::Float(number) if unit == Unit::Duration && number.suffix().is_empty() => {
            with_unit(number.base10_digits())
        }
        Lit::Float(number) if unit == Unit::Factor => match number.base10_parse::<f64>() {
            Ok(factor) if factor.is_finite() => {
                Ok(factor.to_string().parse().map_or(Literal::Decimal(factor), Literal::Number))
            }
            _ => write(parameter.example),
        },
        Lit::Float(number) if unit == Unit::Percent => match number.base10_parse::<f64>() {
            Ok(share) if share <= 1.0 => write(&format!("{:.0}", (share * 100.0).max(1.0))),
            Ok(percent) if percent <= 100.0 => write(&format!("{percent:.0}")),
            _ => write(parameter.example),
        },
        Lit::Str(text) => {
            let text = text.value();
            match text.trim().trim_end_matches('%').parse::<u64>() {
                Ok(number) if unit == Unit::Duration => with_unit(&number.to_string()),
                Ok(number) => write(&number.to_string()),
                Err(_) if takes_time => duration(&text, parameter).map(Literal::Duration),
                Err(_) => write(parameter.example),
            }
        }
        _ => write(parameter.example),
    }
}

fn duration(text: &str, parameter: &Parameter) -> std::result::Result<std::time::Duration, String> {
    resilience_grammar::duration(text).ok_or_else(|| {
        let words = match parameter.shape {
            Shape::Setting(_, words) => words,
            _ => &[],
        };
        let words: Vec<_> = words.iter().map(|word| format!("{:?}, or ", word.as_str())).collect();
        format!(
            "cannot be {text:?}; write {}a duration such as \"250ms\", \"30s\", \"1m 30s\" or \"2h\"",
            words.concat()
        )
    })
}

fn is_integer_suffix(suffix: &str) -> bool {
    let width = suffix.strip_prefix(['u', 'i']);
    suffix.is_empty() || matches!(width, Some("8" | "16" | "32" | "64" | "128" | "size"))
}
