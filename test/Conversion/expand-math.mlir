// RUN: onnx-lite-opt %s --onnx-lite-expand-math | FileCheck %s

// CHECK-LABEL: @floats
// CHECK-NOT: math.{{exp|erf|log|tanh}}
// CHECK: llvm.intr.fmuladd
// CHECK-NOT: math.{{exp|erf|log|tanh}}
func.func @floats(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  %1 = math.erf %0 : vector<8xf32>
  %2 = math.log %1 : vector<8xf32>
  %3 = math.tanh %2 : vector<8xf32>
  return %3 : vector<8xf32>
}

// Huge arguments, and doubles, are left to libm.
// CHECK-LABEL: @libm
// CHECK: scf.if
// CHECK-NEXT: math.sin
// CHECK: math.exp {{.*}} : f64
func.func @libm(%x: f32, %y: f64) -> (f32, f64) {
  %0 = math.sin %x : f32
  %1 = math.exp %y : f64
  return %0, %1 : f32, f64
}
