// DEFINE: %{x86} = onnx-lite-opt %s --onnx-lite-attach-cpu='mtriple=x86_64-linux-gnu
// DEFINE: %{arm} = onnx-lite-opt %s --onnx-lite-attach-cpu='mtriple=aarch64-linux-gnu

// RUN: %{x86}' | FileCheck %s --check-prefix=SSE
// SSE: fused_multiply_add = false{{.*}} name = "x86-64"{{.*}} vector_bytes = 16 : i64, vector_registers = 16

// RUN: %{x86} mcpu=x86-64-v3' | FileCheck %s --check-prefix=AVX2
// RUN: %{x86} mcpu=x86-64-v4 mattr=-avx512f' | FileCheck %s --check-prefix=AVX2
// AVX2: byte_dot_intrinsic = ""{{.*}} fused_multiply_add = true{{.*}} vector_bytes = 32 : i64, vector_registers = 16

// RUN: %{x86} mcpu=icelake-server' | FileCheck %s --check-prefix=AVX512
// AVX512: "llvm.x86.avx512.vpdpbusd.512"{{.*}} l1_bytes = 49152 : i64, l2_bytes = 1310720{{.*}} vector_bytes = 64 : i64, vector_registers = 32

// No model checks for these.
// RUN: %{x86} mcpu=diamondrapids' | FileCheck %s --check-prefix=NEWEST
// NEWEST: features = "-avx10.2,{{.*}}-egpr,-ndd

// RUN: %{arm}' | FileCheck %s --check-prefix=NEON
// NEON: fused_multiply_add = true{{.*}} vector_bytes = 16 : i64, vector_registers = 32

// RUN: not %{arm} mcpu=haswell' 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: unknown CPU 'haswell' for aarch64-unknown-linux-gnu

// RUN: not %{x86} mattr=+neon' 2>&1 | FileCheck %s --check-prefix=FEATURE
// FEATURE: error: unknown feature '+neon' for x86_64-unknown-linux-gnu

// RUN: not %{x86} mcpu=i686' 2>&1 | FileCheck %s --check-prefix=NARROW
// NARROW: error: an x86 CPU needs the features 64bit and sse2

// RUN: not onnx-lite-opt %s --onnx-lite-attach-cpu=mtriple=wasm32 2>&1 | FileCheck %s --check-prefix=TRIPLE
// TRIPLE: error: unsupported triple 'wasm32'

module {}
