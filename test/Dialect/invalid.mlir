// RUN: onnx-lite-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xi32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of float}}
  %0 = onnx_lite.exp %x : tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of integer or bool}}
  %0 = onnx_lite.xor %x, %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{have same shape}}
  %0 = onnx_lite.cast %x : tensor<2xf32> to tensor<3xi8>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{cannot read the 4 bytes}}
  %0 = onnx_lite.bitcast %x : tensor<2xf32> to tensor<2xi16>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{which is not a type of ONNX}}
  %0 = onnx_lite.constant dense<1> : tensor<2xi7>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{gives a vector of i64}}
  %0 = onnx_lite.iota : tensor<2xi32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{has 6 elements in its input, but 5 in its result}}
  %0 = onnx_lite.reshape %x : tensor<2x3xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot stretch the size 2 to 4}}
  %0 = onnx_lite.broadcast %x dims [0, 1] : tensor<2x3xf32> to tensor<4x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{repeats 0 in}}
  %0 = onnx_lite.transpose %x [0, 0] : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{but the permutation gives}}
  %0 = onnx_lite.transpose %x [1, 0] : tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{reads from 1 to 3 in dimension 1}}
  %0 = onnx_lite.slice %x[0, 1] [2, 2] [1, 2] : tensor<2x3xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{needs a value of rank 0}}
  %0 = onnx_lite.pad %x, %x low[0, 0] high[0, 0] : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{but the rank is 2}}
  %0 = onnx_lite.concat %x, %x axis 2 : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{needs one for each -1}}
  %0 = onnx_lite.gather %x[%i] dims [-1, -1] : tensor<2x3xf32>, tensor<2xi64> to tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{but needs the shape}}
  %0 = onnx_lite.scatter %x into %x[%i] dims [-1, 1] : tensor<2x3xf32>, tensor<2xi64> into tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{but the axes give}}
  %0 = onnx_lite.reduce sum %x axes [0] : tensor<2x3xf32> to tensor<2x1xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{needs sum or product}}
  %0 = onnx_lite.scan max %x axis 0 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot multiply}}
  %0 = onnx_lite.gemm %x, %x : tensor<2x3xf32>, tensor<2x3xf32> to tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{cannot widen}}
  %0 = onnx_lite.gemm %x, %x : tensor<2x2xf32>, tensor<2x2xf32> to tensor<2x2xf16>
  return
}

// -----

func.func @f(%x: tensor<1x5x3xf32>, %w: tensor<2x4x6xf32>) {
  // expected-error @+1 {{has weights for 4 channels, but an input with 3}}
  %0 = onnx_lite.conv %x, %w strides [1] dilations [1] : tensor<1x5x3xf32>, tensor<2x4x6xf32> to tensor<1x4x6xf32>
  return
}

// -----

func.func @f(%x: tensor<1x5x3xf32>) {
  // expected-error @+1 {{but its operands give}}
  %0 = onnx_lite.pool max %x window [2] strides [2] dilations [1] : tensor<1x5x3xf32> to tensor<1x3x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2xi3>) {
  // expected-error @+1 {{passes a type that ONNX does not have}}
  %0 = onnx_lite.call "rank"(%x) : (tensor<2xi3>) -> tensor<i64>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{names no function}}
  %0 = onnx_lite.launch @absent(%x : tensor<2x3xf32>) into %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{cannot be in the arena}}
  %0 = onnx_lite.alloc sizes(%n) offset 0 : memref<?xf32>
  return
}

// -----

func.func @f(%b: memref<4xf32>) {
  // expected-error @+1 {{a size for each dynamic dimension}}
  %0 = onnx_lite.view %b : memref<4xf32> to memref<?xf32>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has arguments that do not suit}}
  onnx_lite.dispatch @f(%n) tasks %n scratch %n : index
  return
}

// -----

func.func private @kernel(%y: tensor<9xf32>) -> tensor<9xf32> {
  return %y : tensor<9xf32>
}
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{passes 'tensor<4xf32>', but @kernel takes 'tensor<9xf32>'}}
  %0 = onnx_lite.launch @kernel() into %x : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xvector<2xf32>>) {
  // expected-error @+1 {{must be ranked tensor of number or string}}
  %0 = onnx_lite.transpose %x [1, 0] : tensor<2x2xvector<2xf32>> to tensor<2x2xvector<2xf32>>
  return
}

// -----

func.func @f(%x: tensor<4xi1>) {
  // expected-error @+1 {{cannot compute on bools}}
  %0 = onnx_lite.scan sum %x axis 0 : tensor<4xi1>
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{must be buffer or boxed value}}
  onnx_lite.retain %n : i32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{tensors up to rank 16, but not 'f32'}}
  %0 = onnx_lite.call "rank"(%x) : (f32) -> tensor<i64>
  return
}
