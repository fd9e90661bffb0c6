//! `self` cannot be bound again, so a body that gets a clone or a reborrow of it uses a stand-in.
//!
//! Text is changed only where it is known to be a format string. Where another `"{self}"` may be one,
//! `self` keeps its name: the body then borrows a `&mut self` where it is, and any other is assigned
//! a clone before each attempt. That is not the rule, as it clones more, and keeps a result from
//! borrowing `self` beside a fallback method.

use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprPath, Item};

use crate::tokens::{flatten, is_punct};

const STAND_IN: &str = "__this";
const LOG_MACROS: [&str; 7] = ["trace", "debug", "info", "warn", "error", "event", "log"];

/// It has the hygiene of the user's `self`, which lets a format string capture it.
pub(super) fn stand_in(span: Span) -> Ident {
    Ident::new(STAND_IN, span)
}

pub(super) fn replace_in_block(block: &mut Block) {
    ReplaceSelf.visit_block_mut(block);
}

pub(super) fn replace_in_expr(expr: &mut Expr) {
    ReplaceSelf.visit_expr_mut(expr);
}

/// Whether a macro in the body or in the fallback's answer has a `"{self}"` that would stay.
pub(super) fn defies_renaming<'a>(body: &Block, answers: impl Iterator<Item = &'a Expr>) -> bool {
    struct Find(bool);
    impl VisitMut for Find {
        fn visit_item_mut(&mut self, item: &mut Item) {
            if let Item::Macro(local) = item {
                self.visit_macro_mut(&mut local.mac);
            }
        }

        fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
            ReplaceSelf.visit_macro_mut(call);
            self.0 |= flatten(&call.tokens).iter().any(|token| {
                matches!(token, TokenTree::Literal(literal) if with_stand_in(literal).is_some())
            });
        }
    }
    let mut find = Find(false);
    find.visit_block_mut(&mut body.clone());
    for answer in answers {
        find.visit_expr_mut(&mut answer.clone());
    }
    find.0
}

struct ReplaceSelf;

impl VisitMut for ReplaceSelf {
    fn visit_expr_path_mut(&mut self, expr: &mut ExprPath) {
        if expr.qself.is_none() && expr.path.is_ident("self") {
            let ident = &mut expr.path.segments[0].ident;
            *ident = stand_in(ident.span());
        }
        visit_mut::visit_expr_path_mut(self, expr);
    }

    /// An inner item has a `self` of its own, but a local `macro_rules!` can use ours.
    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(local) = item {
            self.visit_macro_mut(&mut local.mac);
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let name = call.path.segments.last().map(|segment| segment.ident.to_string());
        call.tokens = replace_in_macro(&name.unwrap_or_default(), std::mem::take(&mut call.tokens));
    }
}

fn replace_in_macro(name: &str, tokens: TokenStream) -> TokenStream {
    let is_log = LOG_MACROS.contains(&name);
    let before_format = match name {
        "stringify" => return tokens,
        "format" | "format_args" | "print" | "println" | "eprint" | "eprintln" | "panic"
        | "todo" | "unimplemented" | "unreachable" | "anyhow" | "bail" => 0,
        "write" | "writeln" | "assert" | "debug_assert" | "ensure" => 1,
        "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne" => 2,
        _ if is_log => 0,
        _ => return replace_in_tokens(tokens),
    };
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    let mut is_past_format = false;
    let mut replaced = TokenStream::new();
    for (index, argument) in
        tokens.split_inclusive_mut(|token| is_punct(Some(token), ',')).enumerate()
    {
        if !is_past_format && index >= before_format {
            if let [TokenTree::Literal(format), ..] = argument {
                *format = with_stand_in(format).unwrap_or_else(|| format.clone());
            }
            is_past_format =
                !is_log || matches!(argument, [TokenTree::Literal(_)] | [TokenTree::Literal(_), _]);
            replaced.extend(is_log.then(|| field_name(argument)).flatten());
        }
        replaced.extend(replace_in_tokens(argument.iter().cloned().collect()));
    }
    replaced
}

/// `self.id =` for a field such as `%self.id`, which `tracing` would name after the stand-in.
fn field_name(argument: &[TokenTree]) -> Option<TokenStream> {
    let is_around =
        |token: &&TokenTree| ['?', '%', ','].iter().any(|&punct| is_punct(Some(token), punct));
    let name: Vec<_> = argument.iter().filter(|token| !is_around(token)).collect();
    let is_field =
        name.iter().all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(Some(token), '.'));
    (is_field && name.first()?.to_string() == "self").then(|| quote!(#(#name)* =))
}

fn replace_in_tokens(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    // From `fn name` to the end of its block, `self` is that function's.
    let mut in_function = false;
    for index in 0..tokens.len() {
        let starts_path =
            is_punct(tokens.get(index + 1), ':') && is_punct(tokens.get(index + 2), ':');
        let precedes_name = matches!(tokens.get(index + 1), Some(TokenTree::Ident(_)));
        let macro_name = match &tokens[..index] {
            [.., TokenTree::Ident(name), bang] if is_punct(Some(bang), '!') => name.to_string(),
            _ => String::new(),
        };
        match &mut tokens[index] {
            TokenTree::Ident(word) if word == "fn" && precedes_name => in_function = true,
            TokenTree::Group(group) if in_function => {
                in_function = group.delimiter() != Delimiter::Brace;
            }
            TokenTree::Ident(word) if word == "self" && !starts_path => {
                *word = stand_in(word.span());
            }
            TokenTree::Group(group) => {
                let span = group.span();
                *group =
                    Group::new(group.delimiter(), replace_in_macro(&macro_name, group.stream()));
                group.set_span(span);
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}

/// A format string with the stand-in for `self`, if it names that.
fn with_stand_in(literal: &Literal) -> Option<Literal> {
    let syn::Lit::Str(string) = syn::Lit::new(literal.clone()) else { return None };
    let text = string.value();
    // `{{` is a brace, not the start of a placeholder.
    let rename = |part: &str| {
        part.replace("{self}", &format!("{{{STAND_IN}}}"))
            .replace("{self:", &format!("{{{STAND_IN}:"))
    };
    let renamed = text.split("{{").map(rename).collect::<Vec<_>>().join("{{");
    (renamed != text).then(|| {
        let mut literal = Literal::string(&renamed);
        literal.set_span(string.span());
        literal
    })
}
