// Builds branches, and the tests of indices that decide them.

#include "Vectorize/Branches.h"

#include "Vectorize/Lanes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Value onnx_lite::createEqual(ImplicitLocOpBuilder &builder,
                             IndexAlgebra &algebra, const IndexExpr &lhs,
                             const IndexExpr &rhs) {
  Value left = algebra.materialize(builder, builder.getLoc(), lhs);
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::eq, left,
      algebra.materialize(builder, builder.getLoc(), rhs));
}

SmallVector<Value>
onnx_lite::createBranch(ImplicitLocOpBuilder &builder, Value condition,
                        TypeRange types,
                        function_ref<SmallVector<Value>(bool)> arm) {
  // Upstream's callbacks leave the op out of its block until they return, and
  // the arms ask which values dominate them.
  OpBuilder::InsertionGuard guard(builder);
  auto op = scf::IfOp::create(builder, types, condition, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  for (bool holds : {true, false}) {
    builder.setInsertionPointToStart(holds ? op.thenBlock() : op.elseBlock());
    scf::YieldOp::create(builder, arm(holds));
  }
  return op.getResults();
}

Value onnx_lite::createChoice(ImplicitLocOpBuilder &builder, Value condition,
                              Type type, function_ref<Value()> then,
                              function_ref<Value()> otherwise) {
  return createBranch(builder, condition, type, [&](bool holds) {
    return SmallVector<Value>{
        spread(builder, holds ? then() : otherwise(), type)};
  })[0];
}

void onnx_lite::createIf(ImplicitLocOpBuilder &builder, Value condition,
                         function_ref<void()> then,
                         function_ref<void()> otherwise) {
  createBranch(builder, condition, {}, [&](bool holds) {
    (holds ? then : otherwise)();
    return SmallVector<Value>();
  });
}
