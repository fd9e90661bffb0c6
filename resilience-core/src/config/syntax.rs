//! Parses TOML into a tree in which each key knows its line. It goes on after a syntax error, so that
//! several can be reported at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;

use super::draft::Draft;
use super::error::{ConfigOrigin, tidy};
use super::file::{MOST_BYTES, TOO_LARGE};
use super::tree::{Node, TreeItem};

/// A table this deep is a mistake whatever it holds, and following it could exhaust the stack.
const DEEPEST: usize = 3;
/// Each bracket can hold a key of 80 parts, and the parser drops what they build by recursion.
const MOST_OPEN_BRACKETS: usize = 8;

impl Draft {
    pub(super) fn of_text(file: Option<Arc<str>>, text: &str) -> Self {
        if text.len() as u64 > MOST_BYTES {
            return Self::unreadable(file, TOO_LARGE);
        }
        if let Some(offset) = first_bracket_too_deep(text) {
            let mut draft = Self::empty(file);
            let line = Some(Document::new(text, &[]).line_at(offset));
            draft.mistakes.add(&ConfigOrigin { line, ..draft.whole() }, || {
                format!(
                    "brackets are nested more than {MOST_OPEN_BRACKETS} deep, which is the limit; \
                     close those before this one"
                )
            });
            return draft;
        }
        let (root, errors) = DeTable::parse_recoverable(text);
        let document = Document::new(text, &errors);

        let mut draft = Self::empty(file);
        let mut tables_are_certain = true;
        for (&line, error) in &document.errors {
            let written = line.map_or("", |line| document.lines[line - 1].1.trim_ascii());
            // After a broken heading, nobody knows which table the next keys belong to.
            tables_are_certain &= written.contains('=') && !written.starts_with('[');
            draft.mistakes.add(&ConfigOrigin { line, ..draft.whole() }, || {
                let what =
                    if written.is_empty() { "this".into() } else { format!("`{}`", tidy(written)) };
                let fault = error.message();
                format!("{what} is not valid TOML: {fault}{}", fix(written, fault))
            });
        }
        if tables_are_certain {
            draft.read_root(&document.table(root.get_ref(), 0));
        }
        draft
    }
}

struct Document<'a> {
    /// Each line with its offset.
    lines: Vec<(usize, &'a str)>,
    /// The first error of each line; the others follow from it.
    errors: BTreeMap<Option<usize>, &'a toml::de::Error>,
}

impl<'a> Document<'a> {
    fn new(text: &'a str, errors: &'a [toml::de::Error]) -> Self {
        let lines = text.split('\n').scan(0, |next, line| {
            let offset = std::mem::replace(next, *next + line.len() + 1);
            Some((offset, line.trim_start_matches('\u{feff}')))
        });
        let mut document = Self { lines: lines.collect(), errors: BTreeMap::new() };
        for error in errors {
            let line = error.span().map(|span| document.line_at(span.start));
            document.errors.entry(line).or_insert(error);
        }
        document
    }

    fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|&(start, _)| start <= offset)
    }

    fn table(&self, table: &DeTable<'_>, depth: usize) -> Node {
        let items = table.iter().map(|(key, value)| {
            let line = Some(self.line_at(key.span().start));
            let is_garbled = self.errors.contains_key(&line);
            let node = if is_garbled { Node::Garbled } else { self.node(value.get_ref(), depth) };
            TreeItem { key: key.get_ref().to_string(), line, node }
        });
        let mut items: Vec<_> = items.collect();
        items.sort_by_key(|item| item.line);
        Node::Table(items)
    }

    fn node(&self, value: &DeValue<'_>, depth: usize) -> Node {
        match value {
            DeValue::Table(_) if depth == DEEPEST => Node::Table(Vec::new()),
            DeValue::Table(table) => self.table(table, depth + 1),
            DeValue::String(text) => Node::Text(text.to_string()),
            DeValue::Integer(integer) => Node::Number(
                i128::from_str_radix(integer.as_str(), integer.radix())
                    .map_or_else(|_| integer.to_string(), |integer| integer.to_string()),
            ),
            DeValue::Float(float) => Node::Number(float.as_str().to_owned()),
            DeValue::Boolean(value) => Node::Bool(*value),
            DeValue::Datetime(_) => Node::Other("a date or a time of day"),
            DeValue::Array(_) => Node::Other("a list"),
        }
    }
}

/// Only its own kind closes a bracket, since the parser reads on past a stray one.
fn first_bracket_too_deep(text: &str) -> Option<usize> {
    let mut awaited = Vec::new();
    let too_deep = toml_parser::Source::new(text).lex().find(|token| {
        match token.kind() {
            TokenKind::LeftCurlyBracket => awaited.push(TokenKind::RightCurlyBracket),
            TokenKind::LeftSquareBracket => awaited.push(TokenKind::RightSquareBracket),
            kind => _ = awaited.pop_if(|closing| *closing == kind),
        }
        awaited.len() > MOST_OPEN_BRACKETS
    });
    too_deep.map(|token| token.span().start())
}

/// Advice for the slips that this kind of file invites.
fn fix(line: &str, fault: &str) -> &'static str {
    let code = line.split_once('#').map_or(line, |(code, _comment)| code).trim_ascii_end();
    let is_duplicate = fault.starts_with("duplicate key");
    match code.split_once('=').map(|(_, value)| value.trim()) {
        _ if line.contains('\r') => "; save the file with LF or CRLF line endings",
        _ if code.starts_with("```") => "; this is Markdown's code fence, so remove the line",
        _ if code.contains(|c: char| c.is_whitespace() && !c.is_ascii()) => {
            "; it has a no-break or other special space, so type a plain one"
        }
        _ if code.starts_with("//") || code.contains(" //") => "; a comment begins with `#`",
        _ if code.contains(['“', '”', '„', '‘', '’']) => {
            "; use straight quotes, as in `\"30s\"`"
        }
        _ if code.contains("::") && !code.contains(['"', '\'']) => {
            "; put the name in quotes, as in `[bulkhead.\"shop::charge\"]`"
        }
        _ if is_duplicate && code.starts_with('[') => "; merge this table into the earlier one",
        _ if is_duplicate => "; it is set earlier too, so keep one",
        _ if code.ends_with(';') => "; remove the `;`",
        Some("") => "; write a value after the `=`, or remove the line",
        Some(value) if value.ends_with('%') => "; write a percentage without its sign, as in `50`",
        Some(value) if value.ends_with(char::is_alphabetic) && !value.contains(['"', '\'']) => {
            "; put a duration or a word in quotes, as in `\"30s\"` or `\"off\"`"
        }
        None if code.contains(':') => "; write `key = value`",
        _ => "",
    }
}
