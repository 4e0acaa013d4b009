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

// Requantizing folds the new scale into the old one and the bias.
// CHECK-LABEL: @requantize
// CHECK: onnx_lite.mul {{.*}} : tensor<8xf32>
// CHECK: %[[SUM:.*]] = onnx_lite.add
// CHECK-NEXT: return %[[SUM]]
func.func @requantize(%a: tensor<4x3xui8>, %b: tensor<3x8xi8>, %scale: tensor<8xf32>, %bias: tensor<8xf32>) -> tensor<4x8xf32> {
  %0 = onnx_lite.gemm %a, %b : tensor<4x3xui8>, tensor<3x8xi8> to tensor<4x8xi32>
  %1 = onnx_lite.cast %0 : tensor<4x8xi32> to tensor<4x8xf32>
  %2 = onnx_lite.broadcast %scale dims [1] : tensor<8xf32> to tensor<4x8xf32>
  %3 = onnx_lite.broadcast %bias dims [1] : tensor<8xf32> to tensor<4x8xf32>
  %4 = onnx_lite.mul %1, %2 : tensor<4x8xf32>
  %5 = onnx_lite.add %4, %3 : tensor<4x8xf32>
  %6 = onnx_lite.constant dense<0.3> : tensor<4x8xf32>
  %7 = onnx_lite.div %5, %6 : tensor<4x8xf32>
  return %7 : tensor<4x8xf32>
}
