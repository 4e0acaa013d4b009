#!/usr/bin/env bash
# Installs what is missing on Debian 12, and builds into build/. GCC 16 and
# CMake 4.4, which Debian 12 does not have, must be on the path.
# Arguments name the ninja targets to build; the default is all of them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

packages=(
  # Building.
  ccache clang-22 lld-22 ninja-build protobuf-compiler
  python3-dev python3-venv
  # Libraries.
  liblld-22-dev libmlir-22-dev libprotobuf-dev libre2-dev libzstd-dev
  llvm-22-dev mlir-22-tools zlib1g-dev
  # Testing.
  clang-format-22 clang-tidy-22 git libc6-dev-arm64-cross libclang-rt-22-dev
  llvm-22-tools qemu-user time
)
installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' |
  sed -n 's/^installed //p')
mapfile -t missing < <(printf '%s\n' "${packages[@]}" | grep -vxFf <(echo "$installed"))
if ((${#missing[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update
  "${as_root[@]}" apt-get install --yes --no-install-recommends "${missing[@]}"
fi

# The copy of the list marks an installation that ran to its end.
if ! cmp -s utils/requirements.txt .venv/requirements.txt; then
  /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check -r utils/requirements.txt
  cp utils/requirements.txt .venv/
fi

if [[ ! -f build/build.ninja ]]; then
  cmake -S . -B build -G Ninja -C utils/cmake/Defaults.cmake \
    -DPython_EXECUTABLE="$PWD/.venv/bin/python"
fi
ninja -C build -j "$(nproc)" "$@"
