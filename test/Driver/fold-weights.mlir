// RUN: onnx-lite-opt %s --split-input-file --onnx-lite-to-linalg --onnx-lite-to-kernels | FileCheck %s

// CHECK-LABEL: @folds
// CHECK-NEXT: onnx_lite.constant dense<{{\[\[}}1, 9], [4, 16]]>
// CHECK-NEXT: return
// CHECK-NOT: func.func private
func.func @folds() -> tensor<2x2xi32> {
  %w = onnx_lite.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %0 = onnx_lite.transpose %w [1, 0] : tensor<2x2xi32> to tensor<2x2xi32>
  %1 = onnx_lite.mul %0, %0 : tensor<2x2xi32>
  return %1 : tensor<2x2xi32>
}

// -----

// A few bytes that describe 8 GB do not make the compiler build them.
// CHECK-LABEL: @stays
// CHECK: onnx_lite.launch
func.func @stays() -> tensor<1000000000xi64> {
  %0 = onnx_lite.iota : tensor<1000000000xi64>
  return %0 : tensor<1000000000xi64>
}
