// Graph rewrites on the onnx_lite dialect.

#ifndef ONNX_LITE_TRANSFORMS_PASSES_TD
#define ONNX_LITE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def PropagateTransposes
    : Pass<"onnx-lite-propagate-transposes", "::mlir::func::FuncOp"> {
  let summary = "Pushes transposes toward their users until they cancel";
  let description = [{
    The importer wraps each convolution and pool in transposes to and from
    channels-last. This pass moves the second of each pair forward, through
    elementwise ops, `concat`, `slice`, `pad`, `reduce`, `gather` and `reshape`,
    until it meets the first of the next pair. Broadcasts and constants take the
    new layout at no cost. A move that adds a transpose is made only for a
    tensor that comes from a convolution or a pool.

    It takes time linear in the size of the graph.
  }];
  let dependentDialects = ["::mlir::onnx_lite::OnnxLiteDialect"];
}

def Simplify : Pass<"onnx-lite-simplify", "::mlir::func::FuncOp"> {
  let summary = "Removes data movement and strength-reduces arithmetic";
  let description = [{
    - Composes chains of `reshape`, `transpose` and `broadcast`.
    - Computes elementwise ops before a broadcast rather than after it.
    - Replaces small whole powers by multiplication.
    - Multiplies by the reciprocal of a constant divisor, if that is exact, the
      quotient goes into `erf`, `sigmoid` or `tanh`, or it requantizes a product.
      In that case the product's scale and bias are multiplied instead.
    - Rounds and clamps, in floats, what is quantized only to be dequantized.
    - Drops the taps of a filter that see only padding.
    - Turns a product with a sigmoid into one division.
    - Pads an image of few channels before it is made channels-last.

    It never assumes that a tensor is finite, and never drops a lossy cast.
  }];
  let dependentDialects = ["::mlir::onnx_lite::OnnxLiteDialect"];
}

#endif // ONNX_LITE_TRANSFORMS_PASSES_TD
