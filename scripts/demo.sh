#!/usr/bin/env bash
# Sets up the machine, installs genokern in .library/R, and scans the bundled example.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
build_tools
install_genokern
Rscript scripts/demo.R
