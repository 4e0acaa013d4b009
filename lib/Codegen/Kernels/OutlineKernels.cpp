// Moves each group of stages into a function of its own, and launches it.

#include "Analysis/Shapes.h"
#include "Analysis/Stage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// Builds the kernel that ends in one stored op. Weights become arguments, and
/// sizes are rebuilt from their atoms, so that equal layers give equal kernels
/// that still know which of their sizes are related.
class Outliner {
public:
  Outliner(Operation *result, Shapes &shapes)
      : result(result), shapes(shapes), outside(result->getLoc(), result),
        inside(result->getLoc(), result->getContext()) {}

  /// Returns the launch, which is placed before the stored op.
  LaunchOp outline(StringRef name, OpBuilder &module);

private:
  Value import(Value value);
  Value importIndex(const IndexExpr &index);
  Value addArgument(Value tensor);
  Value tieSizes(Value argument, Value original);
  Operation *clone(Operation *op);

  Operation *result;
  Shapes &shapes;
  ImplicitLocOpBuilder outside, inside;
  std::unique_ptr<Block> body = std::make_unique<Block>();
  IndexAlgebra algebra;
  IRMapping mapping;
  DenseMap<const IndexAtom *, IndexExpr> atoms;
  SmallVector<Value> inputs;
  SmallVector<DictionaryAttr> inputAttrs;
  llvm::SetVector<Location> locations;
  /// The multiplications and additions of the kernel's reductions.
  IndexExpr flops;
};
} // namespace

Value Outliner::importIndex(const IndexExpr &index) {
  IndexExpr sum = index.getConstantTerm();
  for (const IndexExpr::Term &term : index.getTerms()) {
    IndexExpr summand = term.coefficient;
    for (const IndexAtom *atom : term.factors) {
      auto [entry, isNew] = atoms.try_emplace(atom);
      if (isNew) {
        IndexExpr outer(*atom);
        Value argument = body->insertArgument(
            inputs.size(), outside.getIndexType(), result->getLoc());
        entry->second = algebra.createSymbol(argument);
        inputs.push_back(
            shapes.algebra.materialize(outside, outside.getLoc(), outer));
        NamedAttrList attrs;
        attrs.set(kTypicalAttr,
                  outside.getI64IntegerAttr(shapes.estimate(outer)));
        if (atom->range.min < 0)
          attrs.set(kSignedAttr, outside.getUnitAttr());
        inputAttrs.push_back(attrs.getDictionary(outside.getContext()));
      }
      summand *= entry->second;
    }
    sum += summand;
  }
  return algebra.materialize(inside, inside.getLoc(), sum);
}

Value Outliner::tieSizes(Value argument, Value original) {
  auto type = cast<RankedTensorType>(argument.getType());
  if (type.hasStaticShape())
    return argument;
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(shapes.of(original)))
    if (type.isDynamicDim(dim))
      sizes.push_back(importIndex(size));
  return ReshapeOp::create(inside, type, argument, sizes);
}

Value Outliner::addArgument(Value tensor) {
  Value argument =
      body->insertArgument(inputs.size(), tensor.getType(), tensor.getLoc());
  inputs.push_back(tensor);
  inputAttrs.push_back(outside.getDictionaryAttr({}));
  return tieSizes(argument, tensor);
}

Operation *Outliner::clone(Operation *op) {
  OpOperand *updated = getUpdatedOperand(op);
  SmallVector<Value> operands = getInputs(op);
  for (auto [number, operand] : llvm::enumerate(operands))
    if (!updated || number != updated->getOperandNumber())
      import(operand);
  // Layers share their views of scales and zeros.
  if (op == result || (isKernelOp(op) && !isView(op)))
    locations.insert(op->getLoc());
  if (linalg::GenericOp reduction = asReduction(op))
    flops +=
        product(shapes.of(op->getResult(0))) *
        product(shapes.ofReduction(reduction)) *
        (reduction->hasAttr(kUnrollAttr) ? 0 : reduction.getNumDpsInputs());
  return inside.clone(*op, mapping);
}

Value Outliner::import(Value value) {
  if (Value known = mapping.lookupOrNull(value))
    return known;
  Value imported;
  if (value.getType().isIndex()) {
    imported = importIndex(shapes.algebra.parse(value));
  } else if (!isa<TensorType>(value.getType())) {
    imported = clone(value.getDefiningOp())->getResult(0);
  } else {
    // A reshape of what is in memory stays outside, where it is free.
    Value source = skipReshapes(value);
    Operation *op = source.getDefiningOp();
    bool isInside =
        !isLeaf(source) || (op && getStorage(op) == Storage::Scratch);
    imported = isInside ? clone(value.getDefiningOp())->getResult(0)
                        : addArgument(value);
  }
  mapping.map(value, imported);
  return imported;
}

LaunchOp Outliner::outline(StringRef name, OpBuilder &module) {
  Value value = result->getResult(0);
  auto type = cast<RankedTensorType>(value.getType());
  inside.setInsertionPointToEnd(body.get());
  Value destination = body->addArgument(type, value.getLoc());

  Value output;
  if (OpOperand *updated = getUpdatedOperand(result)) {
    output = updated->get();
    Value tied = tieSizes(destination, value);
    clone(result)->setOperand(updated->getOperandNumber(), tied);
  } else {
    output = tensor::EmptyOp::create(
        outside, type,
        shapes.materializeDynamic(outside, outside.getLoc(), shapes.of(value),
                                  type));
    clone(result);
  }
  func::ReturnOp::create(inside, mapping.lookup(value));

  Location loc = outside.getFusedLoc(locations.getArrayRef());
  inputAttrs.push_back(outside.getDictionaryAttr({}));
  auto kernel = func::FuncOp::create(
      module, loc, name, module.getFunctionType(body->getArgumentTypes(), type),
      {}, inputAttrs);
  kernel.setPrivate();
  kernel.getBody().push_back(body.release());

  auto launch = LaunchOp::create(outside, loc, type, name, inputs, output);
  if (std::optional<int64_t> count = flops.getConstant(); count > 0)
    launch->setAttr(kFlopsAttr, outside.getI64IntegerAttr(*count));
  return launch;
}

/// Replaces the results that have no elements, so that no kernel sees one.
static bool dropIfEmpty(Operation *op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  OpOperand *updated = getUpdatedOperand(op);
  auto isEmpty = [](Value tensor) {
    return llvm::is_contained(cast<ShapedType>(tensor.getType()).getShape(), 0);
  };
  if (updated && isEmpty(getUpdateSource(op))) {
    op->getResult(0).replaceAllUsesWith(updated->get());
    return true;
  }
  if (!type.hasStaticShape() || type.getNumElements() != 0)
    return false;
  OpBuilder builder(op);
  op->getResult(0).replaceAllUsesWith(
      tensor::EmptyOp::create(builder, op->getLoc(), type, ValueRange()));
  return true;
}

namespace {
struct OutlineKernelsPass
    : onnx_lite::impl::OutlineKernelsBase<OutlineKernelsPass> {
  void runOnOperation() override {
    for (auto entry : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (entry.isPublic())
        outlineAll(entry);
  }

  void outlineAll(func::FuncOp entry) {
    SmallVector<Operation *> stored;
    entry.walk([&](Operation *op) {
      if (getStorage(op) != Storage::Memory)
        return;
      if (isa<ReshapeOp>(op))
        setStorage(op, Storage::None);
      else if (!dropIfEmpty(op))
        stored.push_back(op);
    });

    // Shapes are known by value, so nothing is replaced until all is outlined.
    SmallVector<LaunchOp> launches;
    Shapes shapes(entry);
    auto module = OpBuilder::atBlockEnd(getOperation().getBody());
    for (auto [number, op] : llvm::enumerate(stored)) {
      std::string name = (entry.getName() + "_kernel" + Twine(number)).str();
      launches.push_back(Outliner(op, shapes).outline(name, module));
    }
    for (auto [op, launch] : llvm::zip_equal(stored, launches))
      op->replaceAllUsesWith(launch);
    eraseDeadOps(entry);
  }
};
} // namespace
