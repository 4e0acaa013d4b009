#!/usr/bin/env bash
# Sets up, compiles a model, links it into a C program, and runs that.
# With no argument the model is a small digit classifier.
set -euo pipefail
utils=$(dirname "${BASH_SOURCE[0]}")
"$utils/setup.sh" onnx-lite-translate
. "$utils/env.sh"

folder=$utils/../build/demo
mkdir -p "$folder"
if (($#)); then
  model=$1 program=$utils/demo/any_model.c
else
  model=$utils/demo/digits.onnx program=$utils/demo/digits.c
fi
onnx-lite-translate "$model" -o "$folder/model.o"
cc -O2 -I "$folder" "$program" "$folder/model.o" -lm -pthread -o "$folder/demo"
"$folder/demo"
