// RUN: onnx-lite-opt %s --onnx-lite-interleave-chains | FileCheck %s

!buffer = memref<16xf32>
!vector = vector<8xf32>

// CHECK-LABEL: @independent
// CHECK-COUNT-2: vector.load
// CHECK-COUNT-2: math.exp
// CHECK-COUNT-2: math.sin
// CHECK-COUNT-2: vector.store
func.func @independent(%in: !buffer, %out: !buffer, %i: index, %j: index) {
  %a0 = vector.load %in[%i] : !buffer, !vector
  %a1 = math.exp %a0 : !vector
  %a2 = math.sin %a1 : !vector
  %a3 = math.cos %a2 : !vector
  %a4 = math.tanh %a3 : !vector
  %a5 = math.erf %a4 : !vector
  %a6 = math.log %a5 : !vector
  %a7 = math.sqrt %a6 : !vector
  vector.store %a7, %out[%i] : !buffer, !vector
  %b0 = vector.load %in[%j] : !buffer, !vector
  %b1 = math.exp %b0 : !vector
  %b2 = math.sin %b1 : !vector
  %b3 = math.cos %b2 : !vector
  %b4 = math.tanh %b3 : !vector
  %b5 = math.erf %b4 : !vector
  %b6 = math.log %b5 : !vector
  %b7 = math.sqrt %b6 : !vector
  vector.store %b7, %out[%j] : !buffer, !vector
  return
}

// The second chain may read what the first has written.
// CHECK-LABEL: @dependent
// CHECK: vector.store
// CHECK-NEXT: vector.load
func.func @dependent(%out: !buffer, %i: index, %j: index) {
  %a0 = vector.load %out[%i] : !buffer, !vector
  %a1 = math.exp %a0 : !vector
  %a2 = math.sin %a1 : !vector
  %a3 = math.cos %a2 : !vector
  %a4 = math.tanh %a3 : !vector
  %a5 = math.erf %a4 : !vector
  %a6 = math.log %a5 : !vector
  %a7 = math.sqrt %a6 : !vector
  vector.store %a7, %out[%i] : !buffer, !vector
  %b0 = vector.load %out[%j] : !buffer, !vector
  %b1 = math.exp %b0 : !vector
  %b2 = math.sin %b1 : !vector
  %b3 = math.cos %b2 : !vector
  %b4 = math.tanh %b3 : !vector
  %b5 = math.erf %b4 : !vector
  %b6 = math.log %b5 : !vector
  %b7 = math.sqrt %b6 : !vector
  vector.store %b7, %out[%j] : !buffer, !vector
  return
}
