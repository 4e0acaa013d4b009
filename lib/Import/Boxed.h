// Sequences, optionals and tensors of varying rank, and the types of all data.

#ifndef ONNX_LITE_LIB_IMPORT_BOXED_H
#define ONNX_LITE_LIB_IMPORT_BOXED_H

#include "Node.h"

namespace mlir::onnx_lite {

class Facts;

/// A shape in which the sizes that vary are left empty.
using OpenShape = SmallVector<std::optional<Dim>>;

/// What is known of a datum that is not at hand, such as a call's result.
struct DatumType {
  static DatumType ofTensor(DType element, OpenShape shape);

  bool isRankedTensor() const {
    return !isSequence && !isOptional && !hasAnyRank && shapes.size() == 1;
  }
  /// The type of a sequence's tensors.
  DatumType getItemType() const;
  /// As ONNX's schemas spell it, such as `seq(tensor(float))`.
  std::string str() const;
  bool operator==(const DatumType &) const = default;

  DType element = DType::Undefined;
  bool isSequence = false;
  bool isOptional = false;
  /// Whether nothing is known of the tensors' ranks.
  bool hasAnyRank = false;
  /// The shape that a tensor has, for each rank that it may have. A sequence
  /// that is known to be empty has none.
  std::map<int64_t, OpenShape> shapes;
};

struct Boxed {
  DatumType type;
  Value value;
  /// A sequence's tensors, or an optional's one or none, if they are known.
  std::optional<Results> items;
};

DatumType getType(const Datum &datum);
Value getValue(const Datum &datum);
/// The tensors of data that are all ranked.
Tensors getTensors(ArrayRef<Datum> data);

/// The narrowest type of both. Each is judged by its own facts, or else by the
/// builder's, and only sizes that can be used at the builder's position stay.
DatumType join(GraphBuilder &builder, const DatumType &lhs,
               const DatumType &rhs, const Facts *lhsFacts = nullptr,
               const Facts *rhsFacts = nullptr);

/// The type in the dialect. Tensors inside a box are unranked.
Type getDialectType(GraphBuilder &builder, const DatumType &type);
/// `datum` as a value of a type that includes its own.
Value upcast(GraphBuilder &builder, const Datum &datum, Type type);
/// The datum for a value from elsewhere.
Datum adopt(GraphBuilder &builder, Value value, const DatumType &type);

/// Calls a function of the runtime, or with a `domain`, a custom operator.
Results createCall(GraphBuilder &builder, StringRef callee,
                   ArrayRef<Datum> inputs, ArrayRef<DatumType> results,
                   ArrayRef<NamedAttribute> parameters = {},
                   std::optional<StringRef> domain = std::nullopt);

/// `datum` under a type that is checked at run time.
Datum narrow(GraphBuilder &builder, const Datum &datum, const DatumType &type);

/// An absent optional that could hold `type`.
Datum createNone(GraphBuilder &builder, DatumType type);

/// An optional's value, or a datum that is not optional.
Datum unwrapOptional(GraphBuilder &builder, const Datum &datum);

/// `boxed` with what it is known to hold.
Datum withItems(const Datum &boxed, Results items);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_BOXED_H
