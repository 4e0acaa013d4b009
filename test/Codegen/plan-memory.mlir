// RUN: onnx-lite-opt %s --onnx-lite-plan-memory | FileCheck %s

func.func private @k(memref<100xi8>)

// CHECK: onnx_lite.arena_bytes = 256
// CHECK: onnx_lite.weight offset 128 dense<1>
// CHECK: onnx_lite.weight offset 0 dense<2>
// CHECK: onnx_lite.alloc offset 0
// CHECK: onnx_lite.alloc offset 128
// CHECK: onnx_lite.alloc offset 0
// CHECK-NOT: onnx_lite.release
func.func @f() {
  %late = onnx_lite.weight dense<1> : tensor<100xi8> as memref<100xi8>
  %early = onnx_lite.weight dense<2> : tensor<100xi8> as memref<100xi8>
  call @k(%early) : (memref<100xi8>) -> ()
  call @k(%late) : (memref<100xi8>) -> ()
  %a = onnx_lite.alloc : memref<100xi8>
  %b = onnx_lite.alloc : memref<100xi8>
  onnx_lite.release %a : memref<100xi8>
  %c = onnx_lite.alloc : memref<100xi8>
  onnx_lite.release %b : memref<100xi8>
  onnx_lite.release %c : memref<100xi8>
  return
}
