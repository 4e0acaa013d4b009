#!/usr/bin/env bash
# Builds a wheel that needs no LLVM and no C compiler into dist/, and tries it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
utils/setup.sh
export PATH="$PWD/.venv/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
pip install auditwheel==6.8.2 patchelf==0.19.3.0 scikit-build-core==1.2.1

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Beside build/, relative paths are the same, so ccache has every object.
# GCC 16's C++ library is newer than a wheel may count on.
pip wheel . --no-deps --no-build-isolation --config-settings=build-dir=build-wheel -w "$scratch" \
  --config-settings=cmake.define.CMAKE_CXX_STANDARD_LIBRARIES=-static-libstdc++
auditwheel repair "$scratch"/*.whl -w "$scratch/repaired"

/usr/bin/python3 -m venv "$scratch/trial"
"$scratch/trial/bin/pip" install "$scratch"/repaired/*.whl
env -i PATH="$scratch/trial/bin" onnx-lite-translate utils/demo/digits.onnx -o "$scratch/digits.so"
env -i PATH="$scratch/trial/bin" onnx-lite-run "$scratch/digits.so"
env -i "$scratch/trial/bin/python" -c \
  'import onnx_lite; onnx_lite.InferenceSession("utils/demo/digits.onnx", cache=False)'

mkdir -p dist
mv -v "$scratch"/repaired/*.whl dist/
