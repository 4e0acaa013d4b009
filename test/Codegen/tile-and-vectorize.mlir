// DEFINE: %{kernels} = onnx-lite-opt %s --onnx-lite-attach-cpu=mcpu=x86-64-v4 --onnx-lite-to-linalg --onnx-lite-to-kernels

// RUN: %{kernels} --onnx-lite-choose-schedules | FileCheck %s --check-prefix=SCHEDULE
// SCHEDULE: onnx_lite.schedule = "contract 6x64"
// SCHEDULE: onnx_lite.tile = {{.*}}lanes = 16{{.*}}rows = 6{{.*}}vectors = 4

// RUN: %{kernels} --onnx-lite-bufferize-kernel-signatures | FileCheck %s --check-prefix=SIGNATURE
// SIGNATURE: func.func private @{{.*}}: memref<132x256xf32>) {
// SIGNATURE: bufferization.materialize_in_destination

// What speed depends on: the 24 sums are loop-carried, nothing is allocated or
// masked, and no vector is wider than a register.
// RUN: %{kernels} --onnx-lite-to-vectors | FileCheck %s --implicit-check-not=alloc \
// RUN:   --implicit-check-not=vector.mask --implicit-check-not='vector<{{([0-9]+x[0-9]|[2-9][0-9]|[0-9][0-9][0-9])}}'
// CHECK: scf.forall
// CHECK: %{{.*}}:24 = scf.for {{.*}} iter_args
// CHECK-NOT: vector.store
// CHECK-COUNT-24: vector.fma {{.*}} : vector<16xf32>
// CHECK-NOT: vector.store
// CHECK: scf.yield
// CHECK-COUNT-24: vector.store

// The same path serves each instruction set, and the loop spills nothing.
// RUN: onnx-lite-translate %s --emit=asm --mcpu=x86-64-v4 | FileCheck %s --check-prefix=ASM -DFMA=vfmadd231ps -DREGISTER=zmm
// RUN: onnx-lite-translate %s --emit=asm --mcpu=x86-64-v3 | FileCheck %s --check-prefix=ASM -DFMA=vfmadd231ps -DREGISTER=ymm
// RUN: onnx-lite-translate %s --emit=asm --mtriple=aarch64-linux-gnu | FileCheck %s --check-prefix=ASM -DFMA=fmla -DREGISTER=.4s
// ASM: [[FMA]] {{.*}}[[REGISTER]]
// ASM-NOT: {{\(%rsp\)|\[sp}}
// ASM: {{jne|jl|jb|b\.ne|b\.lt|b\.lo|cbnz}}

// RUN: onnx-lite-opt %s --onnx-lite-to-linalg=optimize=false --onnx-lite-to-kernels=optimize=false \
// RUN:   --onnx-lite-bufferize-kernel-signatures --onnx-lite-lower-to-loops \
// RUN:   | FileCheck %s --check-prefix=PLAIN --implicit-check-not=vector. --implicit-check-not=linalg.
// PLAIN: arith.mulf {{.*}} : f32
func.func @f(%x: tensor<132x96xf32>) -> tensor<132x256xf32> {
  %w = onnx_lite.constant dense<0.5> : tensor<96x256xf32>
  %0 = onnx_lite.gemm %x, %w : tensor<132x96xf32>, tensor<96x256xf32> to tensor<132x256xf32>
  %1 = onnx_lite.relu %0 : tensor<132x256xf32>
  return %1 : tensor<132x256xf32>
}
