// RUN: onnx-lite-opt %s --convert-onnx-lite-to-linalg --onnx-lite-fuse-stages | FileCheck %s
// RUN: onnx-lite-opt %s --convert-onnx-lite-to-linalg --onnx-lite-fuse-stages=fuse=false | FileCheck %s --check-prefix=APART

// The exponential would be computed once for each column, so it is stored. The
// residual and the activation are the product's epilogue.
// CHECK: onnx_lite.store = "memory"
// CHECK-NOT: linalg.generic
// CHECK: math.exp
// CHECK-NOT: onnx_lite.store
// CHECK: arith.mulf
// CHECK: onnx_lite.store = "memory"
// CHECK-NOT: linalg.generic
// CHECK: math.tanh
// APART-COUNT-4: onnx_lite.store
func.func @f(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = onnx_lite.exp %x : tensor<8x8xf32>
  %1 = onnx_lite.gemm %0, %w : tensor<8x8xf32>, tensor<8x8xf32> to tensor<8x8xf32>
  %2 = onnx_lite.add %1, %x : tensor<8x8xf32>
  %3 = onnx_lite.tanh %2 : tensor<8x8xf32>
  return %3 : tensor<8x8xf32>
}
