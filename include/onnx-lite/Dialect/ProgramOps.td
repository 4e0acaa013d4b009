// Ops by which a model's entry function calls kernels and outside functions.

#ifndef ONNX_LITE_PROGRAM_OPS_TD
#define ONNX_LITE_PROGRAM_OPS_TD

include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "onnx-lite/Dialect/OnnxLiteDialect.td"

def CallOp : OnnxLite_Op<"call"> {
  let summary = "calls a function of the runtime, or a custom operator";
  let description = [{
    Operands and results are tensors, ranked or not, sequences and optionals.
    They cross as the descriptors of the C interface. The callee allocates the
    results, and each is then checked against its type, so `call "identity"`
    converts between ranked, unranked and optional values.

    With no `domain`, the callee is in the embedded runtime. With one, it is a
    custom operator that the user binds. `parameters` holds integers, floats,
    strings, tensors and lists of those.

    `onnx_types` lists ONNX's element type for each operand and then each
    result, once lowering has erased that from the types.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$inputs,
      OptionalAttr<StrAttr>:$domain, OptionalAttr<DictionaryAttr>:$parameters,
      OptionalAttr<DenseI32ArrayAttr>:$onnx_types);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
  let extraClassDeclaration = [{
    /// ONNX's element type of an operand or, counting on, of a result.
    int32_t getOnnxElementType(size_t index);
  }];
  let hasVerifier = 1;
}

def LaunchOp : OnnxLite_Op<"launch", [Pure, DestinationStyleOpInterface,
    AllTypesMatch<["output", "result"]>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "runs an outlined kernel";
  let description = [{
    The kernel is a private function of `inputs` and then `output`. The result
    is `output` with the kernel's writes applied. That is a `tensor.empty`,
    unless the kernel writes only part of it.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$inputs,
                       OnnxLite_Tensor:$output);
  let results = (outs OnnxLite_Tensor:$result);
  let assemblyFormat = [{
    $kernel `(` ($inputs^ `:` type($inputs))? `)` `into` $output attr-dict `:`
    type($result)
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputMutable(); }
  }];
}

#endif // ONNX_LITE_PROGRAM_OPS_TD
