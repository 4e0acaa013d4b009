// RUN: onnx-lite-opt %s --convert-onnx-lite-to-llvm --split-input-file --verify-diagnostics

// expected-error @+1 {{dispatch the tasks first}}
func.func private @kernel(%y: memref<4xf32>) {
  return
}

// -----

// expected-error @+1 {{bufferize the entry first}}
func.func @model(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
