// RUN: onnx-lite-opt %s --convert-onnx-lite-to-linalg --onnx-lite-share-concats --cse | FileCheck %s

// Each part is written once, and the shorter result is a slice of the longer.
// CHECK-COUNT-2: tensor.insert_slice {{.*}} into tensor<2x12xf32>
// CHECK: tensor.extract_slice {{.*}} to tensor<2x8xf32>
// CHECK: tensor.insert_slice {{.*}}[0, 8] [2, 4]
// CHECK-NOT: tensor.insert_slice
func.func @f(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>, %w: tensor<8x4xf32>) -> tensor<2x12xf32> {
  %0 = onnx_lite.concat %a, %b axis 1 : tensor<2x4xf32>, tensor<2x4xf32> to tensor<2x8xf32>
  %c = onnx_lite.gemm %0, %w : tensor<2x8xf32>, tensor<8x4xf32> to tensor<2x4xf32>
  %1 = onnx_lite.concat %0, %c axis 1 : tensor<2x8xf32>, tensor<2x4xf32> to tensor<2x12xf32>
  return %1 : tensor<2x12xf32>
}
