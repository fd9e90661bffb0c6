//! A function's path as a name, spelt alike by every compiler.

/// The path of the function that holds the item with this type name.
pub(super) fn around(inner_item: &str) -> String {
    let inner_item = inner_item.replace("::{{closure}}", "");
    without_lifetimes(inner_item.rsplit_once("::").map_or(&inner_item, |(path, _)| path))
}

/// Some compilers print `Client<'_, T>` where others print `Client<T>`.
pub(crate) fn without_lifetimes(path: &str) -> String {
    let (mut kept, mut rest) = (String::new(), path);
    while let Some((before, quoted)) = rest.split_once('\'') {
        kept.push_str(before);
        let name = quoted.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(quoted.len());
        rest = &quoted[name..];
        if name == 0 || rest.starts_with('\'') {
            // A `char` that is a const argument.
            let length = quoted.char_indices().skip(1).find(|&(_, c)| c == '\'');
            let (character, after) = quoted.split_at(length.map_or(0, |(at, _)| at + 1));
            kept.extend(["'", character]);
            rest = after;
        } else if kept.ends_with(" + ") {
            kept.truncate(kept.len() - " + ".len());
        } else if kept.ends_with('<') && rest.starts_with('>') {
            kept.pop();
            rest = &rest[1..];
        } else {
            rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        }
    }
    kept + rest
}
