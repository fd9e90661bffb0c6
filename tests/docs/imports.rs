//! No two files of the core import each other, as `docs/architecture.md` says.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Each file, with a file that it imports. A `mod.rs` only gathers its folder, and is left out.
fn imports(root: &Path, folder: &Path, found: &mut BTreeSet<(PathBuf, PathBuf)>) {
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if file.is_dir() {
            imports(root, &file, found);
            continue;
        }
        for line in fs::read_to_string(&file).unwrap().lines() {
            let Some(path) = line.strip_prefix("use ") else { continue };
            let mut module = file.with_extension("");
            for word in path.split([':', '{', ',', ' ', '}', ';']).filter(|word| !word.is_empty()) {
                match word {
                    "crate" => root.clone_into(&mut module),
                    "super" => _ = module.pop(),
                    _ if module.join(word).is_dir() => module.push(word),
                    _ => _ = found.insert((file.clone(), module.join(word).with_extension("rs"))),
                }
                if module.join(word).with_extension("rs").is_file() && !path.contains("super::{") {
                    break;
                }
            }
        }
    }
}

#[test]
fn no_two_files_import_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../resilience-core/src");
    let (root, mut found) = (root.canonicalize().unwrap(), BTreeSet::new());
    imports(&root, &root, &mut found);
    assert!(found.contains(&(root.join("call/exit.rs"), root.join("call/attempt.rs"))));
    let is_mutual = |(a, b): &&(PathBuf, PathBuf)| a < b && found.contains(&(b.clone(), a.clone()));
    let circles: Vec<_> = found.iter().filter(is_mutual).collect();
    assert!(circles.is_empty(), "{circles:#?}");
}
