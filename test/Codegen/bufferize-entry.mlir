// RUN: onnx-lite-opt %s --split-input-file --onnx-lite-bufferize-entry | FileCheck %s

func.func private @k(%x: memref<4xf32>, %y: memref<4xf32>) {
  return
}

// A buffer is released after its last use, and the result is the caller's.
// CHECK-LABEL: @chain
// CHECK: %[[FIRST:.*]] = onnx_lite.alloc :
// CHECK: %[[SECOND:.*]] = onnx_lite.alloc output 0
// CHECK-NEXT: call @k(%[[FIRST]], %[[SECOND]])
// CHECK-NEXT: onnx_lite.release %[[FIRST]]
func.func @chain(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %0 = onnx_lite.launch @k(%x : tensor<4xf32>) into %e : tensor<4xf32>
  %1 = onnx_lite.launch @k(%0 : tensor<4xf32>) into %e : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func private @k(%x: memref<4xf32>, %y: memref<4xf32>) {
  return
}

// The first update must leave an argument that is still read. The second is in place.
// CHECK-LABEL: @updates
// CHECK: memref.copy
// CHECK-NEXT: call @k
// CHECK-NEXT: call @k
func.func @updates(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = onnx_lite.launch @k(%x : tensor<4xf32>) into %x : tensor<4xf32>
  %1 = onnx_lite.launch @k(%x : tensor<4xf32>) into %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}
