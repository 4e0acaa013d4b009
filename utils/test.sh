#!/usr/bin/env bash
# Sets up, then runs the lit tests and the Python tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
utils/setup.sh
. utils/env.sh

status=0
lit -sv build/test || status=1
pytest -q --numprocesses "$(nproc)" "$@" || status=1
exit $status
