// RUN: onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=x86-64-v4 --convert-onnx-lite-to-linalg --onnx-lite-use-winograd | FileCheck %s

// Eight points along both axes would be faster still, but less accurate.
// CHECK-LABEL: @large_map
// CHECK: x6x8x64xf32>, tensor<6x8x64x64xf32>)
func.func @large_map(%x: tensor<1x58x58x64xf32>) -> tensor<1x56x56x64xf32> {
  %w = onnx_lite.constant dense<1.0> : tensor<3x3x64x64xf32>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x58x58x64xf32>, tensor<3x3x64x64xf32> to tensor<1x56x56x64xf32>
  return %0 : tensor<1x56x56x64xf32>
}

// Fetching the enlarged weights would take longer than the direct sum.
// CHECK-LABEL: @tiny_map
// CHECK-NOT: onnx_lite.unroll
func.func @tiny_map(%x: tensor<1x4x4x512xf32>) -> tensor<1x2x2x512xf32> {
  %w = onnx_lite.constant dense<1.0> : tensor<3x3x512x512xf32>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x4x4x512xf32>, tensor<3x3x512x512xf32> to tensor<1x2x2x512xf32>
  return %0 : tensor<1x2x2x512xf32>
}

// Bytes take the form whose gain leaves room for their largest sum, unless the CPU sums four at once.
// RUN: onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=icelake-server --convert-onnx-lite-to-linalg --onnx-lite-use-winograd | FileCheck %s --check-prefix=DOT
// CHECK-LABEL: @bytes
// CHECK: x6x6x64xi16>, tensor<6x6x64x64xi16>)
// DOT-LABEL: @bytes
// DOT-NOT: onnx_lite.unroll
func.func @bytes(%x: tensor<1x58x58x64xui8>) -> tensor<1x56x56x64xi32> {
  %w = onnx_lite.constant dense<1> : tensor<3x3x64x64xi8>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x58x58x64xui8>, tensor<3x3x64x64xi8> to tensor<1x56x56x64xi32>
  return %0 : tensor<1x56x56x64xi32>
}

// CHECK-LABEL: @large_bytes
// CHECK: x5x6x128xi16>, tensor<5x6x128x64xi16>)
func.func @large_bytes(%x: tensor<1x58x58x128xui8>) -> tensor<1x56x56x64xi32> {
  %w = onnx_lite.constant dense<127> : tensor<3x3x128x64xi8>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x58x58x128xui8>, tensor<3x3x128x64xi8> to tensor<1x56x56x64xi32>
  return %0 : tensor<1x56x56x64xi32>
}

// Each phase of the stride is a filter of its own: of two taps, and of one.
// CHECK-LABEL: @strided
// DOT-LABEL: @strided
// CHECK: tensor<15x128x128xf32>)
func.func @strided(%x: tensor<1x1401x128xf32>) -> tensor<1x700x128xf32> {
  %w = onnx_lite.constant dense<1.0> : tensor<3x128x128xf32>
  %0 = onnx_lite.conv %x, %w strides [2] dilations [1] : tensor<1x1401x128xf32>, tensor<3x128x128xf32> to tensor<1x700x128xf32>
  return %0 : tensor<1x700x128xf32>
}

// Five tiles interleave, each of six results that lie five apart.
// CHECK-LABEL: @dilated
// CHECK: tensor<1x20x5x8x128xf32>, tensor<8x128x128xf32>)
func.func @dilated(%x: tensor<1x610x128xf32>) -> tensor<1x600x128xf32> {
  %w = onnx_lite.constant dense<1.0> : tensor<3x128x128xf32>
  %0 = onnx_lite.conv %x, %w strides [1] dilations [5] : tensor<1x610x128xf32>, tensor<3x128x128xf32> to tensor<1x600x128xf32>
  return %0 : tensor<1x600x128xf32>
}
