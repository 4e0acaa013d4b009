// RUN: onnx-lite-opt %s --onnx-lite-simplify | FileCheck %s

// CHECK-LABEL: @unit_axes
// CHECK-NEXT: onnx_lite.reshape
func.func @unit_axes(%x: tensor<1x4x1xf32>) -> tensor<1x1x4xf32> {
  %0 = onnx_lite.transpose %x [0, 2, 1] : tensor<1x4x1xf32> to tensor<1x1x4xf32>
  return %0 : tensor<1x1x4xf32>
}

// CHECK-LABEL: @before_broadcast
// CHECK-NEXT: onnx_lite.exp {{.*}} : tensor<4xf32>
// CHECK-NEXT: onnx_lite.broadcast
func.func @before_broadcast(%x: tensor<4xf32>) -> tensor<9x4xf32> {
  %0 = onnx_lite.broadcast %x dims [1] : tensor<4xf32> to tensor<9x4xf32>
  %1 = onnx_lite.exp %0 : tensor<9x4xf32>
  return %1 : tensor<9x4xf32>
}

// A quotient that is rounded must stay exact.
// CHECK-LABEL: @arithmetic
// CHECK-COUNT-3: onnx_lite.mul
// CHECK-NEXT: onnx_lite.erf
// CHECK-NEXT: onnx_lite.div
func.func @arithmetic(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = onnx_lite.constant dense<3.0> : tensor<4xf32>
  %0 = onnx_lite.pow %x, %three : tensor<4xf32>
  %1 = onnx_lite.div %0, %three : tensor<4xf32>
  %2 = onnx_lite.erf %1 : tensor<4xf32>
  %3 = onnx_lite.div %2, %three : tensor<4xf32>
  %4 = onnx_lite.round %3 : tensor<4xf32>
  return %4 : tensor<4xf32>
}
