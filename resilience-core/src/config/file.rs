//! Reads a settings file as text, or says why that failed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

pub(super) const MOST_BYTES: u64 = 1 << 20;
pub(super) const TOO_LARGE: &str = "the settings are larger than 1 MiB, which is the limit";

/// A file's text, or why there is none.
pub(super) type Content = Result<String, String>;

pub(super) fn read(path: &Path) -> Content {
    let unreadable = |error: io::Error| format!("the file cannot be read: {error}");
    // Asked before opening, which would wait for a writer on a pipe.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("this is not a regular file; give the path of a TOML file".into());
    }
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(TOO_LARGE.into());
    }
    if bytes.contains(&0) {
        return Err("the file is UTF-16 or binary; save it as UTF-8".into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        format!("line {line} is in another encoding than UTF-8; save the file as UTF-8")
    })
}
