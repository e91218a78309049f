#!/usr/bin/env bash
# Usage: scripts/cross.sh [check | link | arm]
# What x86-64 Debian or Ubuntu can do for the other platforms; by default, all of it:
#   check  type-checks the Rust code and its tests for Windows and macOS
#   link   builds the Windows DLL from the package's own Makevars, but does not run it
#   arm    runs the core's tests for 64-bit ARM under qemu
set -euo pipefail
source "$(dirname "$0")/setup.sh"
windows=x86_64-pc-windows-gnu
arm=aarch64-unknown-linux-gnu
manifest=(--locked --manifest-path src/rust/Cargo.toml)
# extendr asks R for its version, whatever the target.
build_tools

check() {
  for target in "$windows" {aarch64,x86_64}-apple-darwin; do
    rustup target add "$target"
    cargo check "${manifest[@]}" --workspace --all-targets --target "$target"
  done
}

# The names that this machine's R exports stand in for R.dll.
link() (
  debian_packages gcc-mingw-w64-x86-64-win32 binutils
  rustup target add "$windows"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir "$work/src"
  cp -a configure configure.win "$work"
  cp -a src/{Makevars.in,entrypoint.c} "$work/src"
  tar -c --exclude target src/rust | tar -x -C "$work"
  cd "$work"
  sh configure.win
  cd src
  { echo EXPORTS; nm -D --defined-only -j "$(R RHOME)/lib/libR.so"; } >R.def
  x86_64-w64-mingw32-dlltool --input-def R.def --dllname R.dll --output-lib libR.a
  echo '$(SHLIB): ; x86_64-w64-mingw32-gcc -shared -o $@ entrypoint.c $(PKG_LIBS) libR.a' >link.mk
  # Unoptimised code builds sooner, and needs no fewer libraries.
  CARGO_PROFILE_RELEASE_OPT_LEVEL=0 make -f Makevars.win -f link.mk SHLIB=genokern.dll
  x86_64-w64-mingw32-objdump -p genokern.dll | grep 'DLL Name'
)

arm() {
  debian_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
  rustup target add "$arm"
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
    cargo test "${manifest[@]}" --release --package genokern-core --target "$arm"
}

for part in ${1:-check link arm}; do
  case $part in
    check | link | arm) "$part" ;;
    *) echo "There is no part called '$part'." >&2 && exit 2 ;;
  esac
  echo "Passed: $part"
done
