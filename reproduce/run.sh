#!/usr/bin/env bash
# Reproduce all five chapters. The default profile takes about ten minutes on two CPU cores.
# The arguments are those of `thinktwice reproduce`: try --help or --dry-run.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

set_up notebooks
exec "$bin/python" -m thinktwice reproduce "$@"
