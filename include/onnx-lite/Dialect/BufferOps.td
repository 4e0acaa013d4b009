// Ops that manage the entry function's buffers after bufferization.
//
// A memref or a boxed value holds one reference to its memory. `release`,
// `unique`, terminators and a loop's initial values each use one up. Counting
// has no effect on arguments, weights, the arena and the caller's buffers.

#ifndef ONNX_LITE_BUFFER_OPS_TD
#define ONNX_LITE_BUFFER_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "onnx-lite/Dialect/OnnxLiteDialect.td"

def OnnxLite_Counted : Type<CPred<"::mlir::onnx_lite::isCounted($_self)">,
                            "buffer or boxed value">;

def AllocOp : OnnxLite_Op<"alloc"> {
  let summary = "a new, uninitialized buffer";
  let description = [{
    With an `offset`, the buffer is that part of the arena. With an `output`, it
    is the caller's buffer for that result, if there is one that overlaps no
    input. Otherwise it is a heap block.
  }];
  let arguments = (ins Variadic<Index>:$sizes, OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<I64Attr>:$output);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "::mlir::MemRefType":$type,
                                 "::mlir::ValueRange":$sizes), [{
    build($_builder, $_state, type, sizes, nullptr, nullptr);
  }]>];
  let assemblyFormat = [{
    (`sizes` `(` $sizes^ `)`)? (`offset` $offset^)? (`output` $output^)?
    attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def WeightOp : OnnxLite_Op<"weight", [Pure]> {
  let summary = "the read-only buffer that holds a constant";
  let description = [{ `offset` is its place among the model's weights. }];
  let arguments = (ins ElementsAttr:$value, OptionalAttr<I64Attr>:$offset);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "(`offset` $offset^)? attr-dict $value `as` type($result)";
}

def ViewOp : OnnxLite_Op<"view",
    [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "the same buffer, and the same reference, under another shape";
  let arguments = (ins AnyMemRef:$source, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? attr-dict `:`
    type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

def UniqueOp : OnnxLite_Op<"unique", [AllTypesMatch<["source", "result"]>]> {
  let summary = "a buffer with the same contents that may be written";
  let description = [{
    That is `source` itself if this was its last reference, and else a copy,
    placed by `output` as in `alloc`. An argument is not copied if the caller
    has bound that output onto it.
  }];
  let arguments = (ins AnyMemRef:$source, OptionalAttr<I64Attr>:$output);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat =
      "$source (`output` $output^)? attr-dict `:` type($source)";
}

def RetainOp : OnnxLite_Op<"retain"> {
  let summary = "adds a reference to a buffer or a boxed value";
  let arguments = (ins OnnxLite_Counted:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def ReleaseOp : OnnxLite_Op<"release"> {
  let summary = "drops a reference, and frees the memory with the last one";
  let arguments = (ins OnnxLite_Counted:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def DispatchOp : OnnxLite_Op<"dispatch",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "runs a kernel's tasks, on any threads";
  let description = [{
    The kernel takes `arguments`, then the first task and the end of a range,
    and then `scratch` bytes that belong to the thread.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Index:$tasks, Index:$scratch,
                       Variadic<AnyTypeOf<[AnyMemRef, Index]>>:$arguments);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` `tasks` $tasks `scratch` $scratch attr-dict
    (`:` type($arguments)^)?
  }];
}

#endif // ONNX_LITE_BUFFER_OPS_TD
