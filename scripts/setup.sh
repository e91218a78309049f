# Sourced by the other scripts. Installs what is missing on Debian or Ubuntu, and says so.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$HOME/.cargo/bin:$PATH"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$PWD/.library/cargo}"
library="$PWD/.library/R"
export R_LIBS="$library${R_LIBS:+:$R_LIBS}"

debian_packages() {
  local missing=() root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  [ "${#missing[@]}" -gt 0 ] || return 0
  echo "Installing with apt: ${missing[*]}"
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Distributions' own Rust is usually too old, so it comes from rustup.
rust() {
  sh configure >/dev/null 2>&1 && return 0
  echo "Installing Rust with rustup, in ~/.cargo and ~/.rustup"
  if ! command -v rustup >/dev/null; then
    debian_packages curl ca-certificates
    curl --proto '=https' -sSf https://sh.rustup.rs |
      sh -s -- -y --no-modify-path --default-toolchain none
  fi
  rustup toolchain install stable --profile minimal --component clippy,rustfmt
  export RUSTUP_TOOLCHAIN=stable
}

build_tools() {
  debian_packages r-base-core gcc libc6-dev make r-cran-cli r-cran-generics \
    r-cran-ggplot2 r-cran-rlang "$@"
  rust
}

install_genokern() {
  echo "Installing genokern in $library (the first build takes a few minutes)"
  mkdir -p "$library"
  R CMD INSTALL --library="$library" . >"$library/../install.log" 2>&1 ||
    { cat "$library/../install.log"; return 1; }
}
