// RUN: onnx-lite-opt %s --onnx-lite-dispatch-tasks | FileCheck %s

// CHECK-LABEL: @f(%arg0: index)
// CHECK: %[[TASKS:.*]] = arith.muli %arg0, %arg0
// CHECK: onnx_lite.dispatch @k(%arg0) tasks %[[TASKS]] scratch %c128
func.func @f(%n: index) {
  call @k(%n) : (index) -> ()
  return
}

// CHECK-LABEL: @k(%arg0: index, %arg1: index, %arg2: index, %arg3: memref<?xi8>)
// CHECK: memref.view %arg3
// CHECK: scf.for %{{.*}} = %arg1 to %arg2
func.func private @k(%n: index) {
  %tasks = arith.muli %n, %n : index
  scf.forall (%task) in (%tasks) {
    %rows = memref.alloc() : memref<20xf32>
  }
  return
}
