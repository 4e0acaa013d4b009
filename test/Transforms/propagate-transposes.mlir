// RUN: onnx-lite-opt %s --onnx-lite-propagate-transposes | FileCheck %s

// CHECK-LABEL: @between_pools
// CHECK-NOT: transpose
// CHECK: onnx_lite.broadcast {{.*}} dims [2]
// CHECK: onnx_lite.concat {{.*}} axis 2
// CHECK-NOT: transpose
func.func @between_pools(%x: tensor<1x9x4xf32>, %bias: tensor<4xf32>) -> tensor<1x7x8xf32> {
  %0 = onnx_lite.pool max %x window [2] strides [1] dilations [1] : tensor<1x9x4xf32> to tensor<1x8x4xf32>
  %1 = onnx_lite.transpose %0 [0, 2, 1] : tensor<1x8x4xf32> to tensor<1x4x8xf32>
  %2 = onnx_lite.broadcast %bias dims [1] : tensor<4xf32> to tensor<1x4x8xf32>
  %3 = onnx_lite.add %1, %2 : tensor<1x4x8xf32>
  %4 = onnx_lite.concat %1, %3 axis 1 : tensor<1x4x8xf32>, tensor<1x4x8xf32> to tensor<1x8x8xf32>
  %5 = onnx_lite.transpose %4 [0, 2, 1] : tensor<1x8x8xf32> to tensor<1x8x8xf32>
  %6 = onnx_lite.pool max %5 window [2] strides [1] dilations [1] : tensor<1x8x8xf32> to tensor<1x7x8xf32>
  return %6 : tensor<1x7x8xf32>
}

// Splitting the channels keeps them last.
// CHECK-LABEL: @through_reshape
// CHECK: %[[SPLIT:.*]] = onnx_lite.reshape {{.*}} to tensor<1x8x2x3xf32>
// CHECK: onnx_lite.transpose %[[SPLIT]] [0, 2, 3, 1]
func.func @through_reshape(%x: tensor<1x9x6xf32>) -> tensor<1x2x3x8xf32> {
  %0 = onnx_lite.pool max %x window [2] strides [1] dilations [1] : tensor<1x9x6xf32> to tensor<1x8x6xf32>
  %1 = onnx_lite.transpose %0 [0, 2, 1] : tensor<1x8x6xf32> to tensor<1x6x8xf32>
  %2 = onnx_lite.reshape %1 : tensor<1x6x8xf32> to tensor<1x2x3x8xf32>
  return %2 : tensor<1x2x3x8xf32>
}

// Moving this one would cost another.
// CHECK-LABEL: @stays
// CHECK: onnx_lite.transpose
// CHECK-NEXT: onnx_lite.add
// CHECK-NEXT: return
func.func @stays(%x: tensor<2x3xf32>, %y: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = onnx_lite.transpose %x [1, 0] : tensor<2x3xf32> to tensor<3x2xf32>
  %1 = onnx_lite.add %0, %y : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @through_axes
// CHECK: onnx_lite.pad {{.*}} low[0, 1, 0]
// CHECK-NEXT: onnx_lite.reduce sum {{.*}} axes [1]
// CHECK-NEXT: onnx_lite.transpose
func.func @through_axes(%x: tensor<1x9x4xf32>, %zero: tensor<f32>) -> tensor<1x4x1xf32> {
  %0 = onnx_lite.pool max %x window [2] strides [1] dilations [1] : tensor<1x9x4xf32> to tensor<1x8x4xf32>
  %1 = onnx_lite.transpose %0 [0, 2, 1] : tensor<1x8x4xf32> to tensor<1x4x8xf32>
  %2 = onnx_lite.pad %1, %zero low[0, 0, 1] high[0, 0, 0] : tensor<1x4x8xf32>, tensor<f32> to tensor<1x4x9xf32>
  %3 = onnx_lite.reduce sum %2 axes [2] : tensor<1x4x9xf32> to tensor<1x4x1xf32>
  return %3 : tensor<1x4x1xf32>
}
