//! Small questions about syntax.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Pat, PatIdent, Token, Type};

/// Whether an attribute has this name, under any path.
pub fn is_named(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == name)
}

/// Whether a variable's name begins with an underscore.
pub fn is_marked_unused(variable: &Ident) -> bool {
    variable.to_string().starts_with('_')
}

/// The expression inside any parentheses, and any invisible group from `macro_rules!`.
pub fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        Expr::Paren(paren) => bare_expr(&paren.expr),
        other => other,
    }
}

/// The same for a type.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        other => other,
    }
}

/// The first `T` in a `name = T`, as in `impl Future<Output = T>`.
pub fn associated_type(ty: &Type, name: &str) -> Option<Type> {
    struct First<'a>(&'a str, Option<Type>);
    impl VisitMut for First<'_> {
        fn visit_assoc_type_mut(&mut self, binding: &mut syn::AssocType) {
            if binding.ident == self.0 {
                self.1.get_or_insert_with(|| binding.ty.clone());
            }
        }
    }
    let mut first = First(name, None);
    first.visit_type_mut(&mut ty.clone());
    first.1
}

/// The type with `_` for each `impl Trait`.
pub fn infer_impl_trait(mut ty: Type) -> Type {
    struct Infer;
    impl VisitMut for Infer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = Type::Verbatim(quote_spanned!(ty.span()=> _)),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    Infer.visit_type_mut(&mut ty);
    ty
}

/// The variables that a pattern binds, each with its `mut` unless that is part of `ref mut`.
pub fn variables(pattern: &Pat) -> Vec<(Ident, Option<Token![mut]>)> {
    struct Variables(Vec<(Ident, Option<Token![mut]>)>);
    impl VisitMut for Variables {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            self.0.push((
                binding.ident.clone(),
                binding.mutability.filter(|_| binding.by_ref.is_none()),
            ));
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }
    let mut variables = Variables(Vec::new());
    variables.visit_pat_mut(&mut pattern.clone());
    variables.0
}

/// All tokens, with each group replaced by its content.
pub fn flatten(tokens: &impl ToTokens) -> Vec<TokenTree> {
    fn collect(tokens: TokenStream, flat: &mut Vec<TokenTree>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => collect(group.stream(), flat),
                other => flat.push(other),
            }
        }
    }
    let mut flat = Vec::new();
    collect(tokens.to_token_stream(), &mut flat);
    flat
}

/// Makes errors in any of the tokens point at `place`. Names resolve as before.
pub fn locate(tokens: TokenStream, place: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        let span = token.span().located_at(place);
        if let TokenTree::Group(group) = &mut token {
            *group = Group::new(group.delimiter(), locate(group.stream(), place));
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(relocate).collect()
}

/// Puts parentheses around each `$expr` of a `macro_rules!` that an operator could split. The
/// compiler forgets its invisible ones once they have passed through a procedural macro.
pub fn keep_precedence(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    let is_operator = |token: Option<&TokenTree>| match token {
        // A lone `<` or `>` may enclose a const argument, where parentheses are not allowed.
        Some(TokenTree::Punct(punct)) => {
            "*/%+-!&|^.?".contains(punct.as_char()) || punct.spacing() == Spacing::Joint
        }
        Some(TokenTree::Ident(word)) => word == "as",
        _ => false,
    };
    for index in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[index] else { continue };
        let is_split = group.delimiter() == Delimiter::None
            && (is_operator(tokens[..index].last()) || is_operator(tokens.get(index + 1)))
            && matches!(
                syn::parse2(group.stream()),
                Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Unary(_))
            );
        let (delimiter, span) = if is_split {
            (Delimiter::Parenthesis, Span::mixed_site().located_at(group.span()))
        } else {
            (group.delimiter(), group.span())
        };
        // Rebuilding a group costs it the separate spans of its two ends.
        if is_split || has_invisible_group(group) {
            let mut group = Group::new(delimiter, keep_precedence(group.stream()));
            group.set_span(span);
            tokens[index] = group.into();
        }
    }
    tokens.into_iter().collect()
}

fn has_invisible_group(group: &Group) -> bool {
    group.stream().into_iter().any(|token| {
        matches!(token, TokenTree::Group(inner) if inner.delimiter() == Delimiter::None || has_invisible_group(&inner))
    })
}

pub fn is_punct(token: Option<&TokenTree>, punct: char) -> bool {
    matches!(token, Some(TokenTree::Punct(found)) if found.as_char() == punct)
}

/// Whether an expression seems to use a variable, also inside a macro or a format string.
pub fn mentions(expr: &impl ToTokens, variable: &Ident) -> bool {
    let tokens = flatten(expr);
    let before =
        |index: usize, back: usize| index.checked_sub(back).and_then(|index| tokens.get(index));
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Ident(ident) => {
            let is_member = is_punct(before(index, 1), '.') && !is_punct(before(index, 2), '.');
            let is_path_end = is_punct(before(index, 1), ':') && is_punct(before(index, 2), ':');
            ident == variable && !is_member && !is_path_end && !is_punct(tokens.get(index + 1), ':')
        }
        TokenTree::Literal(literal) => {
            let text = literal.to_string();
            ['}', ':'].iter().any(|end| text.contains(&format!("{{{variable}{end}")))
        }
        _ => false,
    })
}

/// A tuple that is written out, with each part borrowed so that none is moved. Any other `expr` as it is.
pub fn borrow_parts(expr: &Expr, here: Span) -> TokenStream {
    let Expr::Tuple(tuple) = bare_expr(expr) else { return expr.to_token_stream() };
    let parts = tuple.elems.iter().map(|part| borrow_parts(part, here));
    quote_spanned!(here=> (#(&(#parts),)*))
}
