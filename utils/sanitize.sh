#!/usr/bin/env bash
# Builds the tools under ASan and UBSan into build-sanitized/, and runs the
# given command with them first on the path.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$root/utils/setup.sh"
. "$root/utils/env.sh"

build=$root/build-sanitized
cmake -S "$root" -B "$build" -G Ninja -C "$root/utils/cmake/Defaults.cmake" \
  -DPython_EXECUTABLE="$root/.venv/bin/python" -DONNX_LITE_SANITIZE=ON
ninja -C "$build" -j "$(nproc)" onnx-lite-translate onnx-lite-run

# MLIR and protobuf are not instrumented, so they would never undo the poison
# that their headers put on memory. An abort differs from a refusal's status.
export ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0:abort_on_error=1
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
PATH="$build/bin:$PATH" exec "$@"
