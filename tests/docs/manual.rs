//! The manual stays short, its links resolve, and none of its pages or examples is left out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const POLICY_HEADINGS: [&str; 6] =
    ["when-to-use-it", "example", "how-it-behaves", "settings", "telemetry", "pitfalls"];

/// What the tests need to know of a Markdown file.
#[derive(Default)]
struct Page {
    /// All that a reader sees, code included, but for the lines that rustdoc hides.
    text: String,
    /// The level and the anchor of each heading.
    headings: Vec<(usize, String)>,
    /// Each link's target, with the number of headings above it.
    links: Vec<(usize, String)>,
    /// What follows the opening fence of each code block.
    fences: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap();
        let (mut page, mut is_rust, mut heading_start) = (Self::default(), false, 0);
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => heading_start = page.text.len(),
                Event::End(TagEnd::Heading(level)) => {
                    page.headings.push((level as usize, anchor(&page.text[heading_start..])));
                    page.text.push(' ');
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((page.headings.len(), dest_url.into_string()));
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                    is_rust = fence.starts_with("rust");
                    page.fences.push(fence.into_string());
                }
                Event::End(TagEnd::CodeBlock) => is_rust = false,
                Event::Text(code) if is_rust => {
                    let shown = code.split_inclusive('\n').filter(|line| !line.starts_with("# "));
                    page.text.extend(shown);
                }
                Event::Text(text) | Event::Code(text) => page.text.push_str(&text),
                Event::End(TagEnd::Link | TagEnd::Strong | TagEnd::Emphasis) => {}
                Event::SoftBreak | Event::HardBreak | Event::End(_) => page.text.push(' '),
                _ => {}
            }
        }
        page
    }

    /// A word is what stands between spaces and has a letter or a digit.
    fn words(&self) -> usize {
        self.text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count()
    }
}

/// Repository hosts and rustdoc agree on this.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn manual_page(name: &str) -> Page {
    Page::read(&repository("docs").join(name))
}

/// The file names of the manual's pages, without the table of contents.
fn page_names() -> BTreeSet<String> {
    let files = fs::read_dir(repository("docs")).unwrap().map(|file| file.unwrap().path());
    let pages = files.filter(|file| file.extension().is_some_and(|it| it == "md"));
    let names = pages.map(|page| page.file_name().unwrap().to_str().unwrap().to_owned());
    names.filter(|name| name != "README.md").collect()
}

/// The pages that the table of contents lists under the parts with these numbers.
fn pages_of(parts: impl IntoIterator<Item = usize>) -> BTreeSet<String> {
    let contents = manual_page("README.md");
    let prefixes: Vec<_> = parts.into_iter().map(|part| format!("{part}-")).collect();
    let is_in_part = |headings_above: usize| {
        let (_, heading) = &contents.headings[headings_above - 1];
        prefixes.iter().any(|prefix| heading.starts_with(prefix))
    };
    contents.links.iter().filter(|(at, _)| is_in_part(*at)).map(|(_, to)| to.clone()).collect()
}

fn assert_at_most(limit: usize, pages: &BTreeSet<String>) {
    let counts: Vec<_> = pages.iter().map(|name| (name, manual_page(name).words())).collect();
    let total: usize = counts.iter().map(|(_, words)| words).sum();
    println!("{total} words: {counts:?}");
    assert!((1..=limit).contains(&total), "{total} words, and the limit is {limit}");
}

#[test]
fn the_first_two_parts_have_at_most_3000_words() {
    assert_at_most(3_000, &pages_of(1..=2));
}

#[test]
fn all_but_the_internals_have_at_most_20000_words() {
    assert_at_most(20_000, &pages_of(1..=6));
}

#[test]
fn the_table_of_contents_lists_every_page() {
    assert_eq!(pages_of(1..=7), page_names());
}

#[test]
fn every_policy_has_the_same_headings() {
    for name in pages_of([3]) {
        let headings = manual_page(&name).headings;
        let main = headings.iter().filter(|(level, _)| *level == 2).map(|(_, anchor)| anchor);
        assert_eq!(main.collect::<Vec<_>>(), POLICY_HEADINGS, "in {name}");
    }
}

/// `.ci/checks/docs.sh` checks the links as rustdoc shows them.
#[test]
fn every_link_resolves() {
    let others = ["README.md", "CHANGELOG.md", "docs/README.md", "tests/conformance/README.md"];
    let pages = page_names().into_iter().map(|name| format!("docs/{name}"));
    let mut broken = Vec::new();
    for name in pages.chain(others.map(String::from)) {
        let path = repository(&name);
        for (_, link) in Page::read(&path).links.iter().filter(|(_, to)| !to.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).headings.iter().any(|(_, it)| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_is_in_the_rustdoc() {
    let source = fs::read_to_string(repository("resilience-core/src/lib.rs")).unwrap();
    let (list, _) = source.split_once("pages! {").unwrap().1.split_once('}').unwrap();
    let listed = list.split_whitespace().map(|name| format!("{}.md", name.replace('_', "-")));
    assert_eq!(listed.collect::<BTreeSet<_>>(), &page_names() - &pages_of([3]));
}

#[test]
fn every_example_is_compiled() {
    let testers =
        [include_str!("lib.rs"), include_str!("../crates/actix-shop/src/lib.rs")].concat();
    let mut ignored = Vec::new();
    for name in page_names() {
        for fence in manual_page(&name).fences {
            assert!(!fence.is_empty(), "a code block of {name} does not name its language");
            let is_tested = testers.contains(&format!("docs/{name}"));
            assert!(is_tested || !fence.starts_with("rust"), "add {name} to tests/docs/lib.rs");
            ignored.extend(fence.contains("ignore").then(|| name.clone()));
        }
    }
    assert_eq!(ignored, ["recipes.md"], "only the recipe that tests/databases runs is ignored");
}
