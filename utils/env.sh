# Source this file, from bash or zsh, to put the built tools and a `python` that
# imports onnx_lite on the path.

onnx_lite_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." >/dev/null && pwd)
export PATH="$onnx_lite_root/build/bin:$onnx_lite_root/.venv/bin:$PATH"
export PYTHONPATH="$onnx_lite_root/build/python${PYTHONPATH:+:$PYTHONPATH}"
unset onnx_lite_root
