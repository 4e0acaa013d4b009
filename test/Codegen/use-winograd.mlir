// RUN: onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=x86-64-v4 --convert-onnx-lite-to-linalg --onnx-lite-use-winograd | FileCheck %s

// CHECK-LABEL: @large_map
// CHECK: tensor<1x14x14x6x6x64xf32>, tensor<6x6x64x64xf32>)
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
// CHECK: tensor<1x14x14x6x6x64xi16>, tensor<6x6x64x64xi16>)
// DOT-LABEL: @bytes
// DOT-NOT: onnx_lite.unroll
func.func @bytes(%x: tensor<1x58x58x64xui8>) -> tensor<1x56x56x64xi32> {
  %w = onnx_lite.constant dense<1> : tensor<3x3x64x64xi8>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x58x58x64xui8>, tensor<3x3x64x64xi8> to tensor<1x56x56x64xi32>
  return %0 : tensor<1x56x56x64xi32>
}

// CHECK-LABEL: @large_bytes
// CHECK: tensor<1x28x28x4x4x128xi16>, tensor<4x4x128x64xi16>)
func.func @large_bytes(%x: tensor<1x58x58x128xui8>) -> tensor<1x56x56x64xi32> {
  %w = onnx_lite.constant dense<127> : tensor<3x3x128x64xi8>
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x58x58x128xui8>, tensor<3x3x128x64xi8> to tensor<1x56x56x64xi32>
  return %0 : tensor<1x56x56x64xi32>
}
