#!/usr/bin/env bash
# The rustdoc builds without a warning, with no feature and with all, and its links to headings resolve.
set -euo pipefail

export RUSTDOCFLAGS="-D warnings"
cargo doc --no-deps -p resilience-core -p resilience-grammar -p resilience-macros -p resilience-marker
cargo doc --no-deps -p resilience-core --all-features

# Rustdoc checks the item that a link names, but not the heading after the `#`.
cd "${CARGO_TARGET_DIR:-target}/doc/resilience_core"
status=0
while IFS=: read -r page link; do
    link=${link#<a href=\"}
    target=$(dirname "$page")/${link%%#*}
    [[ $link == \#* ]] && target=$page
    grep -qF "id=\"${link#*#}\"" "$target" || { echo "docs: $page has a broken link to $link" >&2; status=1; }
done < <(grep -roE --include='*.html' '<a href="([A-Za-z_./]*\.html)?#[a-z0-9_-]+"' . | sed 's/"$//' | sort -u)
exit "$status"
