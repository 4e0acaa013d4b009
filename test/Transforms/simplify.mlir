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
// CHECK-NOT: onnx_lite.{{mul|div}}
// CHECK: onnx_lite.quantize %[[SUM]]
func.func @requantize(%a: tensor<4x3xui8>, %b: tensor<3x8xi8>, %scale: tensor<8xf32>, %bias: tensor<8xf32>) -> tensor<4x8xi8> {
  %0 = onnx_lite.gemm %a, %b : tensor<4x3xui8>, tensor<3x8xi8> to tensor<4x8xi32>
  %1 = onnx_lite.cast %0 : tensor<4x8xi32> to tensor<4x8xf32>
  %2 = onnx_lite.broadcast %scale dims [1] : tensor<8xf32> to tensor<4x8xf32>
  %3 = onnx_lite.broadcast %bias dims [1] : tensor<8xf32> to tensor<4x8xf32>
  %4 = onnx_lite.mul %1, %2 : tensor<4x8xf32>
  %5 = onnx_lite.add %4, %3 : tensor<4x8xf32>
  %6 = onnx_lite.constant dense<0.3> : tensor<4x8xf32>
  %7 = onnx_lite.div %5, %6 : tensor<4x8xf32>
  %zero = onnx_lite.constant dense<0> : tensor<4x8xi32>
  %8 = onnx_lite.quantize %7, %zero : tensor<4x8xf32>, tensor<4x8xi32> to tensor<4x8xi8>
  return %8 : tensor<4x8xi8>
}

// The division goes as well as the bytes.
// CHECK-LABEL: @round_trip
// CHECK-NOT: {{xui8>|onnx_lite.div}}
// CHECK: return
func.func @round_trip(%a: tensor<1x3xi8>, %b: tensor<3x8xi8>) -> tensor<1x8xf32> {
  %sums = onnx_lite.gemm %a, %b : tensor<1x3xi8>, tensor<3x8xi8> to tensor<1x8xi32>
  %real = onnx_lite.cast %sums : tensor<1x8xi32> to tensor<1x8xf32>
  %scale = onnx_lite.constant dense<0.3> : tensor<1x8xf32>
  %x = onnx_lite.div %real, %scale : tensor<1x8xf32>
  %zero = onnx_lite.constant dense<3> : tensor<1x8xi32>
  %shift = onnx_lite.constant dense<3.0> : tensor<1x8xf32>
  %0 = onnx_lite.quantize %x, %zero : tensor<1x8xf32>, tensor<1x8xi32> to tensor<1x8xui8>
  %1 = onnx_lite.cast %0 : tensor<1x8xui8> to tensor<1x8xf32>
  %2 = onnx_lite.sub %1, %shift : tensor<1x8xf32>
  return %2 : tensor<1x8xf32>
}

// CHECK-LABEL: @broadcasts
// CHECK-NEXT: onnx_lite.cast {{.*}} {relaxed} : tensor<4xf32>
// CHECK-NEXT: onnx_lite.broadcast {{.*}} dims [2]
// CHECK-NEXT: return
func.func @broadcasts(%x: tensor<4xf32>) -> tensor<2x9x4xf16> {
  %0 = onnx_lite.broadcast %x dims [1] : tensor<4xf32> to tensor<9x4xf32>
  %1 = onnx_lite.broadcast %0 dims [1, 2] : tensor<9x4xf32> to tensor<2x9x4xf32>
  %2 = onnx_lite.cast %1 {relaxed} : tensor<2x9x4xf32> to tensor<2x9x4xf16>
  return %2 : tensor<2x9x4xf16>
}

// CHECK-LABEL: @gate
// CHECK-NOT: sigmoid
// CHECK: onnx_lite.div %arg0
func.func @gate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = onnx_lite.sigmoid %x : tensor<4xf32>
  %1 = onnx_lite.mul %x, %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @padded_taps
// CHECK: onnx_lite.conv {{.*}} : tensor<1x?x1xf32>, tensor<1x1x1xf32>
func.func @padded_taps(%x: tensor<1x?x1xf32>) -> tensor<1x2x1xf32> {
  %zero = onnx_lite.constant dense<0.0> : tensor<f32>
  %w = onnx_lite.constant dense<1.0> : tensor<3x1x1xf32>
  %0 = onnx_lite.pad %x, %zero low[0, 4, 0] high[0, 4, 0] : tensor<1x?x1xf32>, tensor<f32> to tensor<1x?x1xf32>
  %1 = onnx_lite.conv %0, %w strides [1] dilations [4] : tensor<1x?x1xf32>, tensor<3x1x1xf32> to tensor<1x2x1xf32>
  return %1 : tensor<1x2x1xf32>
}

// CHECK-LABEL: @few_channels
// CHECK-NEXT: onnx_lite.pad {{.*}} low[0, 0, 1]
// CHECK-NEXT: onnx_lite.transpose
func.func @few_channels(%x: tensor<1x3x8xf32>, %zero: tensor<f32>) -> tensor<1x9x3xf32> {
  %0 = onnx_lite.transpose %x [0, 2, 1] : tensor<1x3x8xf32> to tensor<1x8x3xf32>
  %1 = onnx_lite.pad %0, %zero low[0, 1, 0] high[0, 0, 0] : tensor<1x8x3xf32>, tensor<f32> to tensor<1x9x3xf32>
  return %1 : tensor<1x9x3xf32>
}
