#!/usr/bin/env bash
# Usage: scripts/vendor.sh [R CMD build options]
# Builds, in the repository's root, a source tarball that holds its Rust dependencies and so
# installs with no network.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
build_tools r-cran-knitr r-cran-rmarkdown pandoc qpdf xz-utils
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
for target in {x86_64,aarch64}-{unknown-linux-gnu,apple-darwin}; do
  cargo tree --locked --package genokern --edges normal,build --prefix none --target "$target"
done | awk '{ print $1 "-" substr($2, 2) }' | sort -u >"$work/built"
for crate in vendor/*; do
  if grep -qxF "${crate#vendor/}" "$work/built"; then
    rm -rf "$crate"/{tests,benches}
  else
    find "$crate" -type f ! -name Cargo.toml ! -name .cargo-checksum.json -delete
    mkdir -p "$crate/src" && touch "$crate/src/lib.rs"
  fi
  sed -i -E 's/"files":\{[^}]*\}/"files":{}/' "$crate/.cargo-checksum.json"
done
{
  echo "The Rust crates in src/rust/vendor.tar.xz, which holds their licence texts:"
  while read -r crate; do
    [ -d "vendor/$crate" ] || continue
    echo "$crate: $(sed -n 's/^license = "\(.*\)"/\1/p' "vendor/$crate/Cargo.toml")"
  done <"$work/built"
} >../../inst/COPYRIGHTS
tar -cJf vendor.tar.xz vendor
rm -rf vendor

cd "$work"
tar -czf "$repository/$tarball" genokern
echo "Wrote $tarball ($(du -h "$repository/$tarball" | cut -f 1))"
