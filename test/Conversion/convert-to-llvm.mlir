// RUN: onnx-lite-opt %s --convert-onnx-lite-to-llvm | FileCheck %s

// CHECK-LABEL: llvm.func @model.entry(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr)
// CHECK: llvm.call @onnx_lite_fail
// CHECK: llvm.intr.umul.with.overflow
// CHECK: llvm.call @onnx_lite_allocate_output
// CHECK: llvm.call @onnx_lite_dispatch
func.func @model(%x: memref<?xf32>) -> memref<?xf32> {
  %zero = arith.constant 0 : index
  %n = memref.dim %x, %zero : memref<?xf32>
  %holds = arith.cmpi ne, %n, %zero : index
  cf.assert %holds, "the input is empty"
  %y = onnx_lite.alloc sizes(%n) output 0 : memref<?xf32>
  onnx_lite.dispatch @kernel(%y) tasks %n scratch %zero : memref<?xf32>
  return %y : memref<?xf32>
}

// CHECK: llvm.func internal @kernel.tasks(%{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: !llvm.ptr {llvm.noalias})
// CHECK: llvm.func @kernel(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: !llvm.ptr)
func.func private @kernel(%y: memref<?xf32>, %begin: index, %end: index, %scratch: memref<?xi8>) {
  return
}
