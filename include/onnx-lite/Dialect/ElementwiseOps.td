// Ops that compute each element from the operands' elements at its position.

#ifndef ONNX_LITE_ELEMENTWISE_OPS_TD
#define ONNX_LITE_ELEMENTWISE_OPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "onnx-lite/Dialect/OnnxLiteDialect.td"

def OnnxLite_Float : AnyTypeOf<[F16, BF16, F32, F64], "float">;
def OnnxLite_Integer : AnyTypeOf<
    [I1, I8, I16, I32, I64, UI8, UI16, UI32, UI64], "integer or bool">;
def OnnxLite_Number
    : AnyTypeOf<[OnnxLite_Float, OnnxLite_Integer], "number or bool">;

class OnnxLite_ElementwiseOp<string mnemonic, string text,
                             list<Trait> traits = []>
    : OnnxLite_Op<mnemonic, traits # [Pure, Elementwise]> {
  let summary = text;
}

class OnnxLite_UnaryOp<string mnemonic, string text,
                       Type element = OnnxLite_Float>
    : OnnxLite_ElementwiseOp<mnemonic, text,
                             [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins RankedTensorOf<[element]>:$input);
  let results = (outs RankedTensorOf<[element]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

class OnnxLite_BinaryOp<string mnemonic, string text,
                        Type element = OnnxLite_Number>
    : OnnxLite_ElementwiseOp<mnemonic, text,
                             [AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let arguments = (ins RankedTensorOf<[element]>:$lhs,
                       RankedTensorOf<[element]>:$rhs);
  let results = (outs RankedTensorOf<[element]>:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

class OnnxLite_IsMaskOf<string mask, string like>
    : TypesMatchWith<mask # " is a bool tensor shaped like " # like, like, mask,
          "::llvm::cast<::mlir::ShapedType>($_self).clone("
          "::mlir::IntegerType::get($_self.getContext(), 1))">;

class OnnxLite_CompareOp<string mnemonic, string text,
                         Type element = OnnxLite_Number>
    : OnnxLite_ElementwiseOp<mnemonic, text,
          [AllTypesMatch<["lhs", "rhs"]>, OnnxLite_IsMaskOf<"result", "lhs">]> {
  let arguments = (ins RankedTensorOf<[element]>:$lhs,
                       RankedTensorOf<[element]>:$rhs);
  let results = (outs RankedTensorOf<[I1]>:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs)";
}

class OnnxLite_ConvertOp<string mnemonic, string text, Type element>
    : OnnxLite_ElementwiseOp<mnemonic, text,
                             [AllShapesMatch<["input", "result"]>]> {
  let arguments = (ins RankedTensorOf<[element]>:$input);
  let results = (outs RankedTensorOf<[element]>:$result);
  let assemblyFormat =
      "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
}

def AbsOp : OnnxLite_UnaryOp<"abs", "absolute value", OnnxLite_Number>;
def NegOp : OnnxLite_UnaryOp<"neg", "negation", OnnxLite_Number>;
def ReluOp : OnnxLite_UnaryOp<"relu", "max(x, 0)", OnnxLite_Number>;
def NotOp : OnnxLite_UnaryOp<"not", "bitwise complement", OnnxLite_Integer>;
def FloorOp : OnnxLite_UnaryOp<"floor", "round down">;
def CeilOp : OnnxLite_UnaryOp<"ceil", "round up">;
def RoundOp : OnnxLite_UnaryOp<"round", "round to nearest, ties to even">;
def SqrtOp : OnnxLite_UnaryOp<"sqrt", "square root">;
def ExpOp : OnnxLite_UnaryOp<"exp", "e to the power x">;
def Expm1Op : OnnxLite_UnaryOp<"expm1", "exp(x) - 1, accurate near 0">;
def LogOp : OnnxLite_UnaryOp<"log", "natural logarithm">;
def Log1pOp : OnnxLite_UnaryOp<"log1p", "log(1 + x), accurate near 0">;
def SigmoidOp : OnnxLite_UnaryOp<"sigmoid", "1 / (1 + exp(-x))">;
def TanhOp : OnnxLite_UnaryOp<"tanh", "hyperbolic tangent">;
def ErfOp : OnnxLite_UnaryOp<"erf", "error function">;
def SinOp : OnnxLite_UnaryOp<"sin", "sine">;
def CosOp : OnnxLite_UnaryOp<"cos", "cosine">;
def AtanOp : OnnxLite_UnaryOp<"atan", "inverse tangent">;

def AddOp : OnnxLite_BinaryOp<"add", "sum; integers wrap">;
def SubOp : OnnxLite_BinaryOp<"sub", "difference; integers wrap">;
def MulOp : OnnxLite_BinaryOp<"mul", "product; integers wrap">;
def DivOp : OnnxLite_BinaryOp<"div",
    "quotient; integers round toward zero and never trap">;
def RemOp : OnnxLite_BinaryOp<"rem",
    "remainder with the dividend's sign; integers never trap">;
def PowOp : OnnxLite_BinaryOp<"pow", "power">;
def MinOp : OnnxLite_BinaryOp<"min", "the smaller; NaN if either is">;
def MaxOp : OnnxLite_BinaryOp<"max", "the larger; NaN if either is">;
def AndOp : OnnxLite_BinaryOp<"and", "bitwise and", OnnxLite_Integer>;
def OrOp : OnnxLite_BinaryOp<"or", "bitwise or", OnnxLite_Integer>;
def XorOp : OnnxLite_BinaryOp<"xor", "bitwise exclusive or", OnnxLite_Integer>;
def ShiftLeftOp : OnnxLite_BinaryOp<"shift_left",
    "left shift; any count is defined", OnnxLite_Integer>;
def ShiftRightOp : OnnxLite_BinaryOp<"shift_right",
    "right shift, arithmetic if signed; any count is defined",
    OnnxLite_Integer>;

def EqualOp : OnnxLite_CompareOp<"equal", "lhs == rhs",
    AnyTypeOf<[OnnxLite_Number, OnnxLite_StringType]>>;
def LessOp : OnnxLite_CompareOp<"less", "lhs < rhs">;
def LessOrEqualOp : OnnxLite_CompareOp<"less_or_equal", "lhs <= rhs">;

def CastOp : OnnxLite_ConvertOp<"cast",
    "numeric conversion; floats to integers truncate", OnnxLite_Number> {
  let description = [{
    A `relaxed` cast to a narrower float need not round if its result is only
    widened again. Arithmetic on 16-bit floats is always relaxed in that way.
  }];
  let arguments = (ins RankedTensorOf<[OnnxLite_Number]>:$input,
                       UnitAttr:$relaxed);
}
def BitcastOp : OnnxLite_ConvertOp<"bitcast",
    "the same bytes as another type of the same size", OnnxLite_Element> {
  let hasVerifier = 1;
}

def QuantizeOp : OnnxLite_ElementwiseOp<"quantize",
    "round(steps) + zero, saturated to the result's type",
    [AllShapesMatch<["steps", "zero", "result"]>]> {
  let description = [{
    Ties go to even, and NaN gives the lowest value. `zero` must be a value of
    the result's type.
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$steps,
                       RankedTensorOf<[I32]>:$zero);
  let results = (outs RankedTensorOf<[I8, UI8, I16, UI16]>:$result);
  let assemblyFormat = [{
    $steps `,` $zero attr-dict `:` type($steps) `,` type($zero) `to` type($result)
  }];
  let extraClassDeclaration = [{
    /// The least and the greatest value of the result's type.
    std::pair<int32_t, int32_t> getRange();
  }];
}

def WhereOp : OnnxLite_ElementwiseOp<"where", "condition ? onTrue : onFalse",
    [AllTypesMatch<["onTrue", "onFalse", "result"]>,
     OnnxLite_IsMaskOf<"condition", "result">]> {
  let arguments = (ins RankedTensorOf<[I1]>:$condition,
                       OnnxLite_Tensor:$onTrue, OnnxLite_Tensor:$onFalse);
  let results = (outs OnnxLite_Tensor:$result);
  let assemblyFormat =
      "$condition `,` $onTrue `,` $onFalse attr-dict `:` type($result)";
}

#endif // ONNX_LITE_ELEMENTWISE_OPS_TD
