// The onnx_lite dialect, its types, and what its op definitions share.

#ifndef ONNX_LITE_DIALECT_TD
#define ONNX_LITE_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def OnnxLite_Dialect : Dialect {
  let name = "onnx_lite";
  let cppNamespace = "::mlir::onnx_lite";
  let summary = "The tensor operations that ONNX models are made of";
  let description = [{
    An op is admitted only if a pass needs something that is hard to recover
    from its expansion. Broadcasts and padding are explicit, axes are not
    negative, and images are channels-last. Control flow is `scf`, sizes are
    `index` values, and a failed `cf.assert` ends the call with an error status.

    `iN` is signed, `uiN` is unsigned and `i1` is bool. The float8, float6, float4 and
    sub-byte integer types take a byte for each element.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    void registerElementwiseOps();
    void registerTensorOps();
    void registerProgramOps();
    void registerBufferOps();
  }];
}

class OnnxLite_Type<string name, string typeMnemonic>
    : TypeDef<OnnxLite_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def OnnxLite_StringType : OnnxLite_Type<"String", "string"> {
  let summary = "a string, as a tensor's element";
  let description = [{
    A 64-bit handle to an interned string, so equal strings have equal handles.
    Zero is the empty string.
  }];
}

def OnnxLite_SequenceType : OnnxLite_Type<"Sequence", "sequence"> {
  let summary = "a sequence of tensors";
  let parameters = (ins "::mlir::TensorType":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def OnnxLite_OptionalType : OnnxLite_Type<"Optional", "optional"> {
  let summary = "a tensor or a sequence that may be absent";
  let parameters = (ins "::mlir::Type":$valueType);
  let assemblyFormat = "`<` $valueType `>`";
}

def OnnxLite_Element : AnyTypeOf<
    [AnyInteger, AnyFloat, AnyComplex, OnnxLite_StringType], "number or string">;
def OnnxLite_Tensor : RankedTensorOf<[OnnxLite_Element]>;

def OnnxLite_Combiner
    : I32EnumAttr<"Combiner", "how two elements become one", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"Product", 1, "product">,
    I32EnumAttrCase<"Min", 2, "min">,
    I32EnumAttrCase<"Max", 3, "max">]> {
  let cppNamespace = "::mlir::onnx_lite";
}

class OnnxLite_Op<string mnemonic, list<Trait> traits = []>
    : Op<OnnxLite_Dialect, mnemonic, traits>;

#endif // ONNX_LITE_DIALECT_TD
