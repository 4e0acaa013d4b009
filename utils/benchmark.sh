#!/usr/bin/env bash
# Sets up, installs the peers, and runs the benchmark; see --help. Exporting the
# models, the first time, needs micromamba and downloads trained weights.
set -euo pipefail
utils=$(dirname "${BASH_SOURCE[0]}")
"$utils/setup.sh"
. "$utils/env.sh"
pip install --quiet --disable-pip-version-check --no-deps -r "$utils/benchmark/requirements.txt"
exec python "$utils/benchmark" "$@"
