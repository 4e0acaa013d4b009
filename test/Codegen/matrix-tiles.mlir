// DEFINE: %{linalg} = onnx-lite-opt %s --split-input-file --onnx-lite-attach-cpu=mcpu=sapphirerapids --onnx-lite-to-linalg
// RUN: %{linalg} --onnx-lite-pack-operands | FileCheck %s --check-prefix=PACK
// RUN: %{linalg} --onnx-lite-to-kernels --onnx-lite-to-vectors | FileCheck %s

// A matrix is read in place, and four sums stay in registers.
// PACK-LABEL: @matrix
// PACK: ins(%arg0, %{{.*}} : tensor<64x128xi8>, tensor<2x32x32x4xi8>) {{.*}}onnx_lite.matrices
// CHECK-LABEL: @matrix
// CHECK: %{{.*}}:4 = scf.for {{.*}} iter_args
// CHECK-COUNT-4: amx.tile_muli
// CHECK: scf.yield
// CHECK-COUNT-4: amx.tile_store
func.func @matrix(%x: tensor<64x128xui8>, %w: tensor<128x64xi8>) -> tensor<64x64xi32> {
  %0 = onnx_lite.gemm %x, %w : tensor<64x128xui8>, tensor<128x64xi8> to tensor<64x64xi32>
  return %0 : tensor<64x64xi32>
}

// -----

// Each row of a window is a run of 3 x 32 bytes, padded to two vectors.
// PACK-LABEL: @windows
// PACK: tensor<1x8x8x3x128xi8>, tensor<1x3x32x32x4xi8>) {{.*}}onnx_lite.matrices
// CHECK-LABEL: @windows
// CHECK: vector.store {{.*}} vector<64xi8>
// CHECK: amx.tile_muli
func.func @windows(%x: tensor<1x10x10x32xui8>, %w: tensor<3x3x32x32xi8>) -> tensor<1x8x8x32xi32> {
  %0 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x10x10x32xui8>, tensor<3x3x32x32xi8> to tensor<1x8x8x32xi32>
  return %0 : tensor<1x8x8x32xi32>
}

// -----

// Too few rows to fill a register are left to vectors when the model runs.
// CHECK-LABEL: @any_rows
// CHECK: amx.tile_muli
// CHECK: vpdpbusd
func.func @any_rows(%x: tensor<?x128xui8>, %w: tensor<128x64xi8>) -> tensor<?x64xi32> {
  %0 = onnx_lite.gemm %x, %w : tensor<?x128xui8>, tensor<128x64xi8> to tensor<?x64xi32>
  return %0 : tensor<?x64xi32>
}

// -----

// Each product copies its own windows, a block at a time.
// CHECK-LABEL: @shared
// CHECK-NOT: tensor<1x64x64x3x192xi8>
func.func @shared(%x: tensor<1x66x66x64xui8>, %v: tensor<3x3x64x32xi8>, %w: tensor<3x3x64x32xi8>)
    -> (tensor<1x64x64x32xi32>, tensor<1x64x64x32xi32>) {
  %0 = onnx_lite.conv %x, %v strides [1, 1] dilations [1, 1] : tensor<1x66x66x64xui8>, tensor<3x3x64x32xi8> to tensor<1x64x64x32xi32>
  %1 = onnx_lite.conv %x, %w strides [1, 1] dilations [1, 1] : tensor<1x66x66x64xui8>, tensor<3x3x64x32xi8> to tensor<1x64x64x32xi32>
  return %0, %1 : tensor<1x64x64x32xi32>, tensor<1x64x64x32xi32>
}
