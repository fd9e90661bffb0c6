//! Brings a page of the manual into the rustdoc of `resilience-core`.
//!
//! The pages link to each other as files, so that they can be read on a repository host. Rustdoc
//! needs the paths of items instead.

use std::path::Path;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use resilience_grammar::Policy;

/// The text of the page that `name` stands for, as a string literal.
pub(crate) fn page(name: &TokenStream) -> TokenStream {
    let name = name.to_string();
    let package = env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    // `guide` is a folder in the package, and a link to `docs` in a checkout that can have links.
    let files = [name.clone(), name.replace('_', "-")].map(|name| format!("{name}.md"));
    let text = ["guide", "../docs"].iter().find_map(|folder| {
        let folder = Path::new(&package).join(folder);
        files.iter().find_map(|file| fs::read_to_string(folder.join(file)).ok())
    });
    match text {
        Some(text) => {
            let text = for_rustdoc(&text);
            quote!(#text)
        }
        None => {
            let message = format!("the manual has no page `{name}`");
            quote!(::core::compile_error!(#message))
        }
    }
}

/// Drops the title, as rustdoc gives its own, and rewrites the links outside code blocks.
fn for_rustdoc(page: &str) -> String {
    let page = page.strip_prefix("# ").and_then(|it| it.split_once('\n')).map_or(page, |it| it.1);
    let parts = page.split("```").enumerate();
    let parts = parts.map(|(at, part)| if at % 2 == 0 { rewrite_links(part) } else { part.into() });
    parts.collect::<Vec<_>>().join("```")
}

fn rewrite_links(mut prose: &str) -> String {
    let mut done = String::new();
    while let Some((before, after)) = prose.split_once("](") {
        let Some((target, rest)) = after.split_once(')') else { break };
        match (item_for(target), before.rsplit_once('[')) {
            (Some(item), _) => done.extend([before, "](", &item, ")"]),
            // Rustdoc has no other files, so the text says where to find this one.
            (None, Some((before, text))) => {
                let folder = if target.starts_with("../") { "" } else { "docs/" };
                let file = target.trim_start_matches("../");
                let before = before.strip_suffix('!').unwrap_or(before);
                done.extend([before, text, " (`", folder, file, "` in the repository)"]);
            }
            (None, None) => done.extend([before, "](", target, ")"]),
        }
        prose = rest;
    }
    done + prose
}

/// What a link must point to in rustdoc. `None` if it is a file that is no page of the manual.
fn item_for(target: &str) -> Option<String> {
    if target.starts_with('#') || target.contains("://") {
        return Some(target.into());
    }
    let (page, anchor) = target.split_once(".md").filter(|(page, _)| !page.contains('/'))?;
    Some(match page {
        "README" => format!("crate::guide{anchor}"),
        _ if Policy::named(page).is_some() => format!("macro@crate::{page}{anchor}"),
        _ => format!("crate::guide::{}{anchor}", page.replace('-', "_")),
    })
}

#[cfg(test)]
mod tests {
    use super::for_rustdoc;

    #[test]
    fn a_link_to_a_page_leads_to_its_item() {
        assert_eq!(
            for_rustdoc("# Title\n[a](status-page.md#drills), [b](retry.md), [c](README.md)"),
            "[a](crate::guide::status_page#drills), [b](macro@crate::retry), [c](crate::guide)"
        );
    }

    #[test]
    fn another_file_is_named() {
        assert_eq!(
            for_rustdoc("See [the rules](../monitoring/alerts.yml). ![A chart](outage.svg)"),
            "See the rules (`monitoring/alerts.yml` in the repository). \
             A chart (`docs/outage.svg` in the repository)"
        );
    }

    #[test]
    fn code_anchors_and_addresses_stay() {
        let page =
            "[a](#keys) [b](https://example.com/b.md)\n```rust\nhandlers[0](retry.md)\n```\n";
        assert_eq!(for_rustdoc(page), page);
    }
}
