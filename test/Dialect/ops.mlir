// RUN: onnx-lite-opt %s | onnx-lite-opt | FileCheck %s
// RUN: onnx-lite-opt %s --mlir-print-op-generic | onnx-lite-opt | FileCheck %s

// CHECK-LABEL: @elementwise
func.func @elementwise(%x: tensor<?xf32>, %i: tensor<?xui8>, %b: tensor<?xi1>) {
  // CHECK: onnx_lite.abs %{{.*}} : tensor<?xf32>
  %0 = onnx_lite.abs %x : tensor<?xf32>
  // CHECK: onnx_lite.neg %{{.*}} : tensor<?xf32>
  %1 = onnx_lite.neg %x : tensor<?xf32>
  // CHECK: onnx_lite.relu %{{.*}} : tensor<?xf32>
  %2 = onnx_lite.relu %x : tensor<?xf32>
  // CHECK: onnx_lite.floor %{{.*}} : tensor<?xf32>
  %3 = onnx_lite.floor %x : tensor<?xf32>
  // CHECK: onnx_lite.ceil %{{.*}} : tensor<?xf32>
  %4 = onnx_lite.ceil %x : tensor<?xf32>
  // CHECK: onnx_lite.round %{{.*}} : tensor<?xf32>
  %5 = onnx_lite.round %x : tensor<?xf32>
  // CHECK: onnx_lite.sqrt %{{.*}} : tensor<?xf32>
  %6 = onnx_lite.sqrt %x : tensor<?xf32>
  // CHECK: onnx_lite.exp %{{.*}} : tensor<?xf32>
  %7 = onnx_lite.exp %x : tensor<?xf32>
  // CHECK: onnx_lite.expm1 %{{.*}} : tensor<?xf32>
  %8 = onnx_lite.expm1 %x : tensor<?xf32>
  // CHECK: onnx_lite.log %{{.*}} : tensor<?xf32>
  %9 = onnx_lite.log %x : tensor<?xf32>
  // CHECK: onnx_lite.log1p %{{.*}} : tensor<?xf32>
  %10 = onnx_lite.log1p %x : tensor<?xf32>
  // CHECK: onnx_lite.sigmoid %{{.*}} : tensor<?xf32>
  %11 = onnx_lite.sigmoid %x : tensor<?xf32>
  // CHECK: onnx_lite.tanh %{{.*}} : tensor<?xf32>
  %12 = onnx_lite.tanh %x : tensor<?xf32>
  // CHECK: onnx_lite.erf %{{.*}} : tensor<?xf32>
  %13 = onnx_lite.erf %x : tensor<?xf32>
  // CHECK: onnx_lite.sin %{{.*}} : tensor<?xf32>
  %14 = onnx_lite.sin %x : tensor<?xf32>
  // CHECK: onnx_lite.cos %{{.*}} : tensor<?xf32>
  %15 = onnx_lite.cos %x : tensor<?xf32>
  // CHECK: onnx_lite.atan %{{.*}} : tensor<?xf32>
  %16 = onnx_lite.atan %x : tensor<?xf32>
  // CHECK: onnx_lite.not %{{.*}} : tensor<?xui8>
  %17 = onnx_lite.not %i : tensor<?xui8>
  // CHECK: onnx_lite.add %{{.*}} : tensor<?xf32>
  %18 = onnx_lite.add %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.sub %{{.*}} : tensor<?xf32>
  %19 = onnx_lite.sub %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.mul %{{.*}} : tensor<?xf32>
  %20 = onnx_lite.mul %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.div %{{.*}} : tensor<?xf32>
  %21 = onnx_lite.div %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.rem %{{.*}} : tensor<?xf32>
  %22 = onnx_lite.rem %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.pow %{{.*}} : tensor<?xf32>
  %23 = onnx_lite.pow %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.min %{{.*}} : tensor<?xf32>
  %24 = onnx_lite.min %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.max %{{.*}} : tensor<?xf32>
  %25 = onnx_lite.max %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.equal %{{.*}} : tensor<?xf32>
  %26 = onnx_lite.equal %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.less %{{.*}} : tensor<?xf32>
  %27 = onnx_lite.less %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.less_or_equal %{{.*}} : tensor<?xf32>
  %28 = onnx_lite.less_or_equal %x, %x : tensor<?xf32>
  // CHECK: onnx_lite.and %{{.*}} : tensor<?xui8>
  %29 = onnx_lite.and %i, %i : tensor<?xui8>
  // CHECK: onnx_lite.or %{{.*}} : tensor<?xui8>
  %30 = onnx_lite.or %i, %i : tensor<?xui8>
  // CHECK: onnx_lite.xor %{{.*}} : tensor<?xui8>
  %31 = onnx_lite.xor %i, %i : tensor<?xui8>
  // CHECK: onnx_lite.shift_left %{{.*}} : tensor<?xui8>
  %32 = onnx_lite.shift_left %i, %i : tensor<?xui8>
  // CHECK: onnx_lite.shift_right %{{.*}} : tensor<?xui8>
  %33 = onnx_lite.shift_right %i, %i : tensor<?xui8>
  // CHECK: onnx_lite.cast %{{.*}} : tensor<?xf32> to tensor<?xui8>
  %34 = onnx_lite.cast %x : tensor<?xf32> to tensor<?xui8>
  // CHECK: onnx_lite.bitcast %{{.*}} : tensor<?xui8> to tensor<?xf8E5M2>
  %35 = onnx_lite.bitcast %i : tensor<?xui8> to tensor<?xf8E5M2>
  // CHECK: onnx_lite.where %{{.*}} : tensor<?xf32>
  %36 = onnx_lite.where %b, %x, %x : tensor<?xf32>
  return
}

// CHECK-LABEL: @movement
func.func @movement(%x: tensor<2x3xf32>, %s: tensor<f32>, %i: tensor<5x3xi64>, %u: tensor<5x3xf32>, %n: index) {
  // CHECK: onnx_lite.constant dense<[1, 2]> : tensor<2xi64>
  %0 = onnx_lite.constant dense<[1, 2]> : tensor<2xi64>
  // CHECK: onnx_lite.iota sizes(%{{.*}}) : tensor<?xi64>
  %1 = onnx_lite.iota sizes(%n) : tensor<?xi64>
  // CHECK: onnx_lite.reshape %{{.*}} sizes(%{{.*}}) : tensor<2x3xf32> to tensor<?xf32>
  %2 = onnx_lite.reshape %x sizes(%n) : tensor<2x3xf32> to tensor<?xf32>
  // CHECK: onnx_lite.broadcast %{{.*}} dims [2, 0] sizes(%{{.*}}) : tensor<2x3xf32> to tensor<3x?x2xf32>
  %3 = onnx_lite.broadcast %x dims [2, 0] sizes(%n) : tensor<2x3xf32> to tensor<3x?x2xf32>
  // CHECK: onnx_lite.transpose %{{.*}} [1, 0] : tensor<2x3xf32> to tensor<3x2xf32>
  %4 = onnx_lite.transpose %x [1, 0] : tensor<2x3xf32> to tensor<3x2xf32>
  // CHECK: onnx_lite.slice %{{.*}}[0, 2] [2, %{{.*}}] [1, -1] : tensor<2x3xf32> to tensor<2x?xf32>
  %5 = onnx_lite.slice %x[0, 2] [2, %n] [1, -1] : tensor<2x3xf32> to tensor<2x?xf32>
  // CHECK: onnx_lite.pad %{{.*}} low[1, 0] high[0, %{{.*}}] : tensor<2x3xf32>, tensor<f32> to tensor<3x?xf32>
  %6 = onnx_lite.pad %x, %s low[1, 0] high[0, %n] : tensor<2x3xf32>, tensor<f32> to tensor<3x?xf32>
  // CHECK: onnx_lite.concat %{{.*}} axis 1 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x6xf32>
  %7 = onnx_lite.concat %x, %x axis 1 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x6xf32>
  // CHECK: onnx_lite.gather %{{.*}}{{\[.*\]}} dims [-1, 1] : tensor<2x3xf32>, tensor<5x3xi64> to tensor<5x3xf32>
  %8 = onnx_lite.gather %x[%i] dims [-1, 1] : tensor<2x3xf32>, tensor<5x3xi64> to tensor<5x3xf32>
  // CHECK: onnx_lite.scatter sum %{{.*}} into %{{.*}}{{\[.*\]}} dims [-1, 1] : tensor<5x3xf32>, tensor<5x3xi64> into tensor<2x3xf32>
  %9 = onnx_lite.scatter sum %u into %x[%i] dims [-1, 1] : tensor<5x3xf32>, tensor<5x3xi64> into tensor<2x3xf32>
  return
}

// CHECK-LABEL: @reductions
func.func @reductions(%x: tensor<2x3xf32>, %a: tensor<?x2x3xui8>, %b: tensor<3x4xi8>, %image: tensor<1x8x8x4xf32>, %w: tensor<3x3x2x6xf32>) {
  // CHECK: onnx_lite.reduce max %{{.*}} axes [1] : tensor<2x3xf32> to tensor<2x1xf32>
  %0 = onnx_lite.reduce max %x axes [1] : tensor<2x3xf32> to tensor<2x1xf32>
  // CHECK: onnx_lite.scan product %{{.*}} axis 0 : tensor<2x3xf32>
  %1 = onnx_lite.scan product %x axis 0 : tensor<2x3xf32>
  // CHECK: onnx_lite.gemm %{{.*}} : tensor<?x2x3xui8>, tensor<3x4xi8> to tensor<?x2x4xi32>
  %2 = onnx_lite.gemm %a, %b : tensor<?x2x3xui8>, tensor<3x4xi8> to tensor<?x2x4xi32>
  // CHECK: onnx_lite.conv %{{.*}} strides [1, 2] dilations [2, 1] {groups = 2 : i64} : tensor<1x8x8x4xf32>, tensor<3x3x2x6xf32> to tensor<1x4x3x6xf32>
  %3 = onnx_lite.conv %image, %w strides [1, 2] dilations [2, 1] {groups = 2 : i64} : tensor<1x8x8x4xf32>, tensor<3x3x2x6xf32> to tensor<1x4x3x6xf32>
  // CHECK: onnx_lite.pool sum %{{.*}} window [2, 2] strides [2, 2] dilations [1, 1] : tensor<1x8x8x4xf32> to tensor<1x4x4x4xf32>
  %4 = onnx_lite.pool sum %image window [2, 2] strides [2, 2] dilations [1, 1] : tensor<1x8x8x4xf32> to tensor<1x4x4x4xf32>
  return
}

func.func private @filler(%y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  return %y : tensor<2x3xf32>
}
func.func private @kernel(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  return %y : tensor<2x3xf32>
}
func.func private @tasks(memref<?xf32>, index, index, memref<?xi8>)

// CHECK-LABEL: @program
func.func @program(%x: tensor<2x3xf32>, %s: !onnx_lite.sequence<tensor<*x!onnx_lite.string>>) {
  // CHECK: onnx_lite.call "identity"(%{{.*}}) : (!onnx_lite.sequence<tensor<*x!onnx_lite.string>>) -> !onnx_lite.optional<!onnx_lite.sequence<tensor<*x!onnx_lite.string>>>
  %0 = onnx_lite.call "identity"(%s) : (!onnx_lite.sequence<tensor<*x!onnx_lite.string>>) -> !onnx_lite.optional<!onnx_lite.sequence<tensor<*x!onnx_lite.string>>>
  // CHECK: onnx_lite.launch @kernel(%{{.*}} : tensor<2x3xf32>) into %{{.*}} : tensor<2x3xf32>
  %1 = onnx_lite.launch @kernel(%x : tensor<2x3xf32>) into %x : tensor<2x3xf32>
  // CHECK: onnx_lite.launch @filler() into %{{.*}} : tensor<2x3xf32>
  %2 = onnx_lite.launch @filler() into %x : tensor<2x3xf32>
  return
}

// CHECK-LABEL: @buffers
func.func @buffers(%b: memref<?xf32>, %n: index) {
  // CHECK: onnx_lite.alloc sizes(%{{.*}}) output 0 : memref<?xf32>
  %0 = onnx_lite.alloc sizes(%n) output 0 : memref<?xf32>
  // CHECK: onnx_lite.alloc offset 64 : memref<4xf32>
  %1 = onnx_lite.alloc offset 64 : memref<4xf32>
  // CHECK: onnx_lite.weight offset 0 dense<1> : tensor<2xi8> as memref<2xi8>
  %2 = onnx_lite.weight offset 0 dense<1> : tensor<2xi8> as memref<2xi8>
  // CHECK: onnx_lite.view %{{.*}} : memref<?xf32> to memref<2x2xf32>
  %3 = onnx_lite.view %b : memref<?xf32> to memref<2x2xf32>
  // CHECK: onnx_lite.unique %{{.*}} output 1 : memref<?xf32>
  %4 = onnx_lite.unique %b output 1 : memref<?xf32>
  // CHECK: onnx_lite.retain %{{.*}} : memref<?xf32>
  onnx_lite.retain %b : memref<?xf32>
  // CHECK: onnx_lite.release %{{.*}} : memref<?xf32>
  onnx_lite.release %b : memref<?xf32>
  // CHECK: onnx_lite.dispatch @tasks(%{{.*}}) tasks %{{.*}} scratch %{{.*}} : memref<?xf32>
  onnx_lite.dispatch @tasks(%b) tasks %n scratch %n : memref<?xf32>
  return
}
