// RUN: onnx-lite-opt %s --convert-onnx-lite-to-linalg --mlir-print-local-scope | FileCheck %s

// Signedness moves into the ops, and the signature remembers it.
// CHECK-LABEL: @widening_gemm
// CHECK-SAME: tensor<?x3xi8> {onnx_lite.type = tensor<?x3xui8>}
// CHECK: linalg.fill
// CHECK: iterator_types = ["parallel", "parallel", "reduction"]
// CHECK: arith.extui
// CHECK: arith.extsi
func.func @widening_gemm(%a: tensor<?x3xui8>, %b: tensor<3x4xi8>) -> tensor<?x4xi32> {
  %0 = onnx_lite.gemm %a, %b : tensor<?x3xui8>, tensor<3x4xi8> to tensor<?x4xi32>
  return %0 : tensor<?x4xi32>
}

// CHECK-LABEL: @strided_conv
// CHECK: (d0, d1 * 2 + d3 * 3, d4)
func.func @strided_conv(%x: tensor<1x9x2xf32>, %w: tensor<2x2x5xf32>) -> tensor<1x3x5xf32> {
  %0 = onnx_lite.conv %x, %w strides [2] dilations [3] : tensor<1x9x2xf32>, tensor<2x2x5xf32> to tensor<1x3x5xf32>
  return %0 : tensor<1x3x5xf32>
}

// CHECK-LABEL: @half_sums_in_float
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.truncf
func.func @half_sums_in_float(%x: tensor<9xf16>) -> tensor<1xf16> {
  %0 = onnx_lite.reduce sum %x axes [0] : tensor<9xf16> to tensor<1xf16>
  return %0 : tensor<1xf16>
}

// CHECK-LABEL: @division_cannot_trap
// CHECK: %[[SAFE:.*]] = arith.select
// CHECK: arith.divsi %{{.*}}, %[[SAFE]]
func.func @division_cannot_trap(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %0 = onnx_lite.div %x, %y : tensor<4xi32>
  return %0 : tensor<4xi32>
}

// Nothing is left that could be taken for a copy of %x.
// CHECK-LABEL: @folded_body_reads_nothing
// CHECK: linalg.generic
// CHECK-NOT: ins(
// CHECK: return
func.func @folded_body_reads_nothing(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = onnx_lite.constant dense<0> : tensor<4xi32>
  %1 = onnx_lite.mul %x, %0 : tensor<4xi32>
  return %1 : tensor<4xi32>
}
