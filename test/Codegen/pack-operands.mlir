// DEFINE: %{pack} = --convert-onnx-lite-to-linalg --onnx-lite-pack-operands | FileCheck %s --check-prefix
// RUN: onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=icelake-server %{pack}=WIDE
// RUN: onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=x86-64-v3 %{pack}=NARROW

// WIDE: ins(%arg0, %{{.*}} : tensor<132x96xf32>, tensor<4x96x64xf32>)
// NARROW: ins(%arg0, %{{.*}} : tensor<132x96xf32>, tensor<{{16x96x16|11x96x24}}xf32>)
func.func @floats(%x: tensor<132x96xf32>) -> tensor<132x256xf32> {
  %w = onnx_lite.constant dense<1.0> : tensor<96x256xf32>
  %0 = onnx_lite.gemm %x, %w : tensor<132x96xf32>, tensor<96x256xf32> to tensor<132x256xf32>
  return %0 : tensor<132x256xf32>
}

// Four bytes make a dot product, or else two 16-bit numbers, which cannot saturate.
// WIDE: tensor<132x96xi8>, tensor<4x24x64x4xi8>)
// NARROW: tensor<132x96xi16>, tensor<{{[0-9]+}}x48x{{[0-9]+}}x2xi16>)
func.func @bytes(%x: tensor<132x96xui8>, %w: tensor<96x256xi8>) -> tensor<132x256xi32> {
  %0 = onnx_lite.gemm %x, %w : tensor<132x96xui8>, tensor<96x256xi8> to tensor<132x256xi32>
  return %0 : tensor<132x256xi32>
}

// Weights that are converted stay narrow, two to a byte if they fit.
// NARROW-LABEL: @nibbles
// NARROW: ins(%{{.*}} : tensor<1x2x1x8xi8>) {{.*}}onnx_lite.decode
func.func @nibbles(%x: tensor<132x2xf32>) -> tensor<132x16xf32> {
  %q = onnx_lite.constant dense<"0x000102030405060707060504030201000F0E0D0C0B0A090808090A0B0C0D0E0F"> : tensor<2x16xui8>
  %w = onnx_lite.cast %q : tensor<2x16xui8> to tensor<2x16xf32>
  %0 = onnx_lite.gemm %x, %w : tensor<132x2xf32>, tensor<2x16xf32> to tensor<132x16xf32>
  return %0 : tensor<132x16xf32>
}

// Against constants, the two halves of a sum share their multiplications.
// NARROW-LABEL: @paired
// NARROW: tensor<132x2x48xi16>, tensor<16x24x2x16x2xi16>, tensor<132x2x48xi16>, tensor<16x24x2x16x2xi16>)
func.func @paired(%x: tensor<132x96xui8>) -> tensor<132x256xi32> {
  %w = onnx_lite.constant dense<100> : tensor<96x256xi8>
  %0 = onnx_lite.gemm %x, %w : tensor<132x96xui8>, tensor<96x256xi8> to tensor<132x256xi32>
  return %0 : tensor<132x256xi32>
}

// Weights this small cannot saturate a sum of four, so they stay bytes.
// NARROW-LABEL: @small
// NARROW: tensor<132x96xi8>, tensor<16x24x16x4xi8>) {{.*}}onnx_lite.narrow_steps = 2
func.func @small(%x: tensor<132x96xui8>) -> tensor<132x256xi32> {
  %w = onnx_lite.constant dense<32> : tensor<96x256xi8>
  %0 = onnx_lite.gemm %x, %w : tensor<132x96xui8>, tensor<96x256xi8> to tensor<132x256xi32>
  return %0 : tensor<132x256xi32>
}

// Keys that any number of queries may read are not copied.
// NARROW-LABEL: @keys
// NARROW: tensor<?x64xf32>, tensor<64x?xf32>) {{.*}}onnx_lite.panel
func.func @keys(%q: tensor<?x64xf32>, %k: tensor<?x64xf32>) -> tensor<?x?xf32> {
  %t = onnx_lite.transpose %k [1, 0] : tensor<?x64xf32> to tensor<64x?xf32>
  %0 = onnx_lite.gemm %q, %t : tensor<?x64xf32>, tensor<64x?xf32> to tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
