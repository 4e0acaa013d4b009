// Ops that create, rearrange, index, reduce and contract tensors.

#ifndef ONNX_LITE_TENSOR_OPS_TD
#define ONNX_LITE_TENSOR_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "onnx-lite/Dialect/OnnxLiteDialect.td"

class OnnxLite_TensorOp<string mnemonic, list<Trait> traits = []>
    : OnnxLite_Op<mnemonic, traits # [Pure,
          DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                    ["reifyResultShapes"]>]> {
  let results = (outs OnnxLite_Tensor:$result);
  let hasVerifier = 1;
}

def ConstantOp : OnnxLite_Op<"constant",
    [Pure, ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "a tensor known at compile time";
  let description = [{
    Small and splat values are `dense` attributes. Weights are `dense_resource`
    blobs, which can be freed and which LLVM's optimizer never sees.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs StaticShapeTensorOf<[OnnxLite_Element]>:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def IotaOp : OnnxLite_TensorOp<"iota"> {
  let summary = "the i64 vector 0, 1, 2, ...";
  let arguments = (ins Variadic<Index>:$sizes);
  let assemblyFormat = "(`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
}

def ReshapeOp : OnnxLite_TensorOp<"reshape"> {
  let summary = "the same elements, in row-major order, under another shape";
  let description = [{
    `sizes` holds one value for each dynamic dimension of the result.
  }];
  let arguments = (ins OnnxLite_Tensor:$input, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $input (`sizes` `(` $sizes^ `)`)? attr-dict `:`
    type($input) `to` type($result)
  }];
  let hasFolder = 1;
}

def BroadcastOp : OnnxLite_TensorOp<"broadcast"> {
  let summary = "repeats a tensor along new dimensions and those of size 1";
  let description = [{
    Dimension `i` of the input becomes dimension `dims[i]` of the result, in any
    order. It must have that size, or the static size 1. `sizes` holds one value
    for each dynamic dimension of the result.
  }];
  let arguments = (ins OnnxLite_Tensor:$input, DenseI64ArrayAttr:$dims,
                       Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $input `dims` $dims (`sizes` `(` $sizes^ `)`)? attr-dict `:`
    type($input) `to` type($result)
  }];
  let hasFolder = 1;
}

def TransposeOp : OnnxLite_TensorOp<"transpose"> {
  let summary = "result dimension `i` is input dimension `permutation[i]`";
  let arguments = (ins OnnxLite_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
                                 "::llvm::ArrayRef<int64_t>":$permutation)>];
  let assemblyFormat = [{
    $input $permutation attr-dict `:` type($input) `to` type($result)
  }];
  let hasFolder = 1;
}

def SliceOp : OnnxLite_TensorOp<"slice", [AttrSizedOperandSegments]> {
  let summary = "result[i] = input[offset + i * stride] in each dimension";
  let description = [{
    Every element read must exist. A stride may be negative, and a run-time
    stride may be 0, which broadcasts a size that only then turns out to be 1.
  }];
  let arguments = (ins OnnxLite_Tensor:$input, Variadic<Index>:$offsets,
      Variadic<Index>:$sizes, Variadic<Index>:$strides,
      DenseI64ArrayAttr:$static_offsets, DenseI64ArrayAttr:$static_sizes,
      DenseI64ArrayAttr:$static_strides);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
      "::llvm::ArrayRef<::mlir::OpFoldResult>":$offsets,
      "::llvm::ArrayRef<::mlir::OpFoldResult>":$sizes,
      "::llvm::ArrayRef<::mlir::OpFoldResult>":$strides)>];
  let assemblyFormat = [{
    $input `` custom<DynamicIndexList>($offsets, $static_offsets)
    custom<DynamicIndexList>($sizes, $static_sizes)
    custom<DynamicIndexList>($strides, $static_strides)
    attr-dict `:` type($input) `to` type($result)
  }];
  let extraClassDeclaration = [{
    SmallVector<OpFoldResult> getMixedOffsets();
    SmallVector<OpFoldResult> getMixedSizes();
    SmallVector<OpFoldResult> getMixedStrides();
  }];
  let hasFolder = 1;
}

def PadOp : OnnxLite_TensorOp<"pad", [AttrSizedOperandSegments]> {
  let summary = "surrounds a tensor with copies of a rank-0 `value`";
  let description = [{ The amounts are not negative. }];
  let arguments = (ins OnnxLite_Tensor:$input, OnnxLite_Tensor:$value,
      Variadic<Index>:$low, Variadic<Index>:$high,
      DenseI64ArrayAttr:$static_low, DenseI64ArrayAttr:$static_high);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$input,
      "::mlir::Value":$value, "::llvm::ArrayRef<::mlir::OpFoldResult>":$low,
      "::llvm::ArrayRef<::mlir::OpFoldResult>":$high)>];
  let assemblyFormat = [{
    $input `,` $value `low` `` custom<DynamicIndexList>($low, $static_low)
    `high` `` custom<DynamicIndexList>($high, $static_high) attr-dict `:`
    type($input) `,` type($value) `to` type($result)
  }];
  let extraClassDeclaration = [{
    SmallVector<OpFoldResult> getMixedLow();
    SmallVector<OpFoldResult> getMixedHigh();
  }];
  let hasFolder = 1;
}

def ConcatOp : OnnxLite_TensorOp<"concat"> {
  let summary = "joins tensors along one axis";
  let arguments = (ins Variadic<OnnxLite_Tensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` type($inputs) `to` type($result)
  }];
  let hasFolder = 1;
}

def GatherOp : OnnxLite_TensorOp<"gather"> {
  let summary = "reads each element from a computed position";
  let description = [{
    `dims` has an entry for each dimension of `input`. An entry `d >= 0` indexes
    that dimension by the result's own position along `d`. An entry of -1 takes
    the index from the next of `indices`, which are i64 tensors of the result's
    shape. There is at least one. An index out of range is clamped.
  }];
  let arguments = (ins OnnxLite_Tensor:$input,
      Variadic<RankedTensorOf<[I64]>>:$indices, DenseI64ArrayAttr:$dims);
  let assemblyFormat = [{
    $input `[` $indices `]` `dims` $dims attr-dict `:`
    type($input) `,` type($indices) `to` type($result)
  }];
}

def ScatterOp : OnnxLite_TensorOp<"scatter",
    [AllTypesMatch<["input", "result"]>]> {
  let summary = "writes each update to a computed position of a copy of input";
  let description = [{
    The mirror of `gather`, with `updates` in the place of its result. Updates
    apply in row-major order, and replace the element unless there is a
    `combiner`. An update whose index is out of range is dropped.

    `is_unsigned` keeps the meaning of `min` and `max` once lowering has erased
    signedness from the types.
  }];
  let arguments = (ins OnnxLite_Tensor:$input, OnnxLite_Tensor:$updates,
      Variadic<RankedTensorOf<[I64]>>:$indices, DenseI64ArrayAttr:$dims,
      OptionalAttr<OnnxLite_Combiner>:$combiner, UnitAttr:$is_unsigned);
  let assemblyFormat = [{
    ($combiner^)? $updates `into` $input `[` $indices `]` `dims` $dims attr-dict
    `:` type($updates) `,` type($indices) `into` type($input)
  }];
}

def ReduceOp : OnnxLite_TensorOp<"reduce"> {
  let summary = "combines the elements along `axes`, which keep the size 1";
  let description = [{
    The order is free. float16 and bfloat16 accumulate in float32.
  }];
  let arguments = (ins OnnxLite_Combiner:$combiner, OnnxLite_Tensor:$input,
                       DenseI64ArrayAttr:$axes);
  let assemblyFormat = [{
    $combiner $input `axes` $axes attr-dict `:` type($input) `to` type($result)
  }];
}

def ScanOp : OnnxLite_TensorOp<"scan", [AllTypesMatch<["input", "result"]>]> {
  let summary = "the inclusive running `sum` or `product` along one axis";
  let arguments = (ins OnnxLite_Combiner:$combiner, OnnxLite_Tensor:$input,
                       I64Attr:$axis);
  let assemblyFormat =
      "$combiner $input `axis` $axis attr-dict `:` type($input)";
}

def GemmOp : OnnxLite_TensorOp<"gemm"> {
  let summary = "matrix product over the last two dimensions";
  let description = [{
    `lhs` is `[batch..., m, k]`, and `rhs` is `[k, n]` or `[batch..., k, n]`.
    Operands narrower than the result are widened first, each by its own
    signedness. Transposes, scaling and a bias are ops of their own, and fuse.
  }];
  let arguments = (ins OnnxLite_Tensor:$lhs, OnnxLite_Tensor:$rhs);
  let assemblyFormat = [{
    $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `to` type($result)
  }];
}

def ConvOp : OnnxLite_TensorOp<"conv"> {
  let summary = "convolution in any number of dimensions, without padding";
  let description = [{
    `input` is `[n, spatial..., c]`, `weights` is `[window..., c / groups, m]`
    and the result is `[n, spatial..., m]`. Types widen as in `gemm`.
  }];
  let arguments = (ins OnnxLite_Tensor:$input, OnnxLite_Tensor:$weights,
      DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
      DefaultValuedAttr<I64Attr, "1">:$groups);
  let assemblyFormat = [{
    $input `,` $weights `strides` $strides `dilations` $dilations attr-dict `:`
    type($input) `,` type($weights) `to` type($result)
  }];
}

def PoolOp : OnnxLite_TensorOp<"pool"> {
  let summary = "combines each window of `[n, spatial..., c]`, without padding";
  let arguments = (ins OnnxLite_Combiner:$combiner, OnnxLite_Tensor:$input,
      DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
      DenseI64ArrayAttr:$dilations);
  let assemblyFormat = [{
    $combiner $input `window` $window `strides` $strides
    `dilations` $dilations attr-dict `:` type($input) `to` type($result)
  }];
}

#endif // ONNX_LITE_TENSOR_OPS_TD
