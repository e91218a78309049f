#!/usr/bin/env bash
# Usage: scripts/vendor.sh [R CMD build options]
# Builds, in the repository's root, a source tarball that holds its Rust dependencies and so
# installs with no network.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
build_tools r-cran-knitr r-cran-rmarkdown r-cran-jsonlite pandoc qpdf xz-utils
Rscript scripts/credit-crates.R --check
repository=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
R CMD build "$@" "$repository"
tarball=$(echo genokern_*.tar.gz)
tar -xzf "$tarball"

cd genokern/src/rust
cargo vendor --locked --quiet --versioned-dirs --respect-source-config vendor >/dev/null
# Cargo wants a manifest for every crate in the lock file, but the code only of those it builds.
sed -n 's/^Crate: //p' ../../inst/COPYRIGHTS >"$work/built"
for crate in vendor/*; do
  if grep -qxF "${crate#vendor/}" "$work/built"; then
    rm -rf "$crate"/{tests,benches}
  else
    find "$crate" -type f ! -name Cargo.toml ! -name .cargo-checksum.json -delete
    mkdir -p "$crate/src" && touch "$crate/src/lib.rs"
  fi
  sed -i -E 's/"files":\{[^}]*\}/"files":{}/' "$crate/.cargo-checksum.json"
done
tar -cJf vendor.tar.xz vendor
rm -rf vendor

cd "$work"
tar -czf "$repository/$tarball" genokern
echo "Wrote $tarball ($(du -h "$repository/$tarball" | cut -f 1))"
