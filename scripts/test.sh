#!/usr/bin/env bash
# Sets up the machine, then runs the linters, the Rust tests, and R CMD check with the R tests.
# Tests on real data run if GENOKERN_DATA names its folder.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
build_tools r-recommended r-cran-callr r-cran-future r-cran-future.batchtools r-cran-knitr \
  r-cran-lintr r-cran-lme4 r-cran-rlrsim r-cran-rmarkdown r-cran-testthat r-cran-withr pandoc \
  qpdf plink2 bcftools r-cran-jsonlite
cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1 ||
  rustup component add clippy rustfmt
install_genokern

(
  cd src/rust
  cargo fmt --all --check
  cargo check --locked --workspace
  cargo clippy --locked --workspace --all-targets -- -D warnings
  cargo test --locked --release --package genokern-core
)
Rscript scripts/lint.R
Rscript scripts/layers.R
Rscript scripts/credit-crates.R --check

repository=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
R CMD build "$repository"
status=0
# The Rust library makes the package large, which is the one note that is expected.
NOT_CRAN=true _R_CHECK_PKG_SIZES_=false _R_CHECK_TESTS_NLINES_=0 _R_CHECK_CRAN_INCOMING_=false \
  R CMD check --no-manual genokern_*.tar.gz || status=$?
grep -a -h '^\[ FAIL' genokern.Rcheck/tests/testthat.Rout* | tail -n 1 |
  awk '{ print "testthat: " $12 " passed, " $3 " failed, " $9 " skipped" }'
[ "$status" = 0 ] && grep -q '^Status: OK' genokern.Rcheck/00check.log
