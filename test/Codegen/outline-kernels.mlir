// RUN: onnx-lite-opt %s --onnx-lite-to-linalg --onnx-lite-to-kernels | FileCheck %s

// Equal layers share one kernel, whatever their weights and their number of rows.
// CHECK: onnx_lite.launch @[[KERNEL:f_kernel[0-9]+]](
// CHECK: onnx_lite.launch @[[KERNEL]](
// CHECK: func.func private @[[KERNEL]](
// CHECK-NOT: func.func
func.func @f(%x: tensor<?x8xf32>, %v: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> tensor<?x8xf32> {
  %0 = onnx_lite.gemm %x, %v : tensor<?x8xf32>, tensor<8x8xf32> to tensor<?x8xf32>
  %1 = onnx_lite.relu %0 : tensor<?x8xf32>
  %2 = onnx_lite.gemm %1, %w : tensor<?x8xf32>, tensor<8x8xf32> to tensor<?x8xf32>
  %3 = onnx_lite.relu %2 : tensor<?x8xf32>
  return %3 : tensor<?x8xf32>
}
