// Branches and loops over any data, which keep the sizes that do not vary.

#include "Regions.h"

#include "BuilderState.h"
#include "Limits.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// A block that is built before the op that will own it, whose result types
/// depend on what the block turns out to yield.
class Draft {
public:
  explicit Draft(GraphBuilder::State &state)
      : facts(state.facts), state(state) {
    state.numRegions = state.openBlocks.size() == 1 ? 0 : state.numRegions + 1;
    if (state.numRegions > kMaxRegions)
      refuse("control flow expands to more than {0} branches and loop bodies",
             kMaxRegions);
    auto scaffold = state.create<scf::ExecuteRegionOp>(TypeRange());
    state.scaffolds.push_back(scaffold);
    block = &scaffold.getRegion().emplaceBlock();
  }

  /// Runs `build` with the builder at the end of the block.
  void extend(function_ref<void()> build) {
    OpBuilder::InsertionGuard guard(state.ops);
    state.ops.setInsertionPointToEnd(block);
    state.openBlocks.push_back(block);
    std::swap(state.facts, facts);
    llvm::scope_exit leave([&] {
      std::swap(state.facts, facts);
      state.openBlocks.pop_back();
    });
    build();
  }

  /// The same, but returns a misfit, with its node's name, and does not throw
  /// it.
  std::optional<ImportError> tryExtend(function_ref<void()> build) {
    try {
      extend(build);
      return std::nullopt;
    } catch (const ImportError &error) {
      if (error.kind != ImportError::Kind::Misfit)
        throw;
      return locate(error, state.label);
    }
  }

  Value addArgument(Type type) { return block->addArgument(type, state.loc); }
  void moveInto(Region &region) { region.takeBody(*block->getParent()); }

  /// Makes the block's ops and facts part of the enclosing block.
  void inlineHere() {
    Block *target = state.ops.getInsertionBlock();
    target->getOperations().splice(target->end(), block->getOperations());
    state.facts = std::move(facts);
  }

  Facts facts;

private:
  GraphBuilder::State &state;
  Block *block;
};

struct Branch {
  Branch(GraphBuilder::State &state, const Dim &condition, bool isTaken,
         function_ref<Results()> build)
      : draft(state) {
    draft.facts.addEqual(condition, isTaken ? 1 : 0);
    misfit = draft.tryExtend([&] { results = build(); });
  }

  Draft draft;
  Results results;
  std::optional<ImportError> misfit;
};
} // namespace

/// Fails the call with `misfit` if `isReached` is 1.
static void deferMisfit(GraphBuilder::State &state, const Dim &isReached,
                        const ImportError &misfit) {
  if (isReached == 1)
    throw ImportError(misfit);
  state.createAssert(state.materializeCondition(1 - isReached), misfit.what());
}

static SmallVector<Value> upcastAll(GraphBuilder &builder, ArrayRef<Datum> data,
                                    ArrayRef<DatumType> types) {
  SmallVector<Value> values;
  for (auto [datum, type] : llvm::zip_equal(data, types))
    values.push_back(upcast(builder, datum, getDialectType(builder, type)));
  return values;
}

static Results adoptAll(GraphBuilder &builder, ValueRange values,
                        ArrayRef<DatumType> types) {
  Results data;
  for (auto [value, type] : llvm::zip_equal(values, types))
    data.push_back(adopt(builder, value, type));
  return data;
}

/// Whether two branches give one tensor, which then need not pass through them.
static bool isShared(GraphBuilder::State &state, const Datum &lhs,
                     const Datum &rhs) {
  if (!lhs.tensor || !rhs.tensor || getType(lhs) != getType(rhs))
    return false;
  auto isVisible = [&](const Dim &dim) { return state.isVisible(dim); };
  const std::optional<Shape> &contents = lhs.tensor.getState().contents;
  return contents && contents == rhs.tensor.getState().contents &&
         llvm::all_of(*contents, isVisible) &&
         llvm::all_of(lhs.tensor.shape(), isVisible);
}

Results onnx_lite::buildBranch(GraphBuilder &builder, const Dim &condition,
                               function_ref<Results()> onTrue,
                               function_ref<Results()> onFalse) {
  GraphBuilder::State &state = builder.getState();
  Dim test = state.facts.simplify(condition);
  if (test.isConstant())
    return test != 0 ? onTrue() : onFalse();

  Branch yes(state, test, true, onTrue), no(state, test, false, onFalse);
  if (yes.misfit && no.misfit)
    throw ImportError(*yes.misfit);
  if (yes.misfit || no.misfit) {
    Branch &survivor = yes.misfit ? no : yes;
    deferMisfit(state, yes.misfit ? test : 1 - test,
                yes.misfit ? *yes.misfit : *no.misfit);
    survivor.draft.inlineHere();
    return survivor.results;
  }

  if (yes.results.size() != no.results.size())
    refuse("one branch has {0} results, but the other has {1}",
           yes.results.size(), no.results.size());
  Results results = yes.results;
  SmallVector<size_t> varying;
  SmallVector<DatumType> types;
  for (const auto &[index, lhs, rhs] :
       llvm::enumerate(yes.results, no.results)) {
    if (!lhs || !rhs) {
      results[index] = {};
    } else if (!isShared(state, lhs, rhs)) {
      varying.push_back(index);
      types.push_back(join(builder, getType(lhs), getType(rhs),
                           &yes.draft.facts, &no.draft.facts));
    }
  }
  for (Branch *branch : {&yes, &no})
    branch->draft.extend([&] {
      auto yielded = llvm::map_to_vector(
          varying, [&](size_t index) { return branch->results[index]; });
      state.create<scf::YieldOp>(upcastAll(builder, yielded, types));
    });

  auto op = state.create<scf::IfOp>(
      llvm::map_to_vector(
          types,
          [&](const DatumType &type) { return getDialectType(builder, type); }),
      state.materializeCondition(test), /*addThenBlock=*/false,
      /*addElseBlock=*/false);
  yes.draft.moveInto(op.getThenRegion());
  no.draft.moveInto(op.getElseRegion());
  for (auto [index, datum] :
       llvm::zip_equal(varying, adoptAll(builder, op.getResults(), types)))
    results[index] = datum;
  return results;
}

Results onnx_lite::buildForEachRank(GraphBuilder &builder, const Datum &tensor,
                                    function_ref<Results()> body) {
  const DatumType &type = tensor.boxed->type;
  check(!type.shapes.empty(), "an operand comes from an empty sequence");
  Dim rank = createCall(builder, "rank", tensor,
                        DatumType::ofTensor(DType::I64, {}))[0]
                 .tensor.item();
  auto buildFrom = [&](auto &self, auto candidate) -> Results {
    auto assumeRank = [&] {
      builder.getState().facts.unboxed[tensor.boxed] =
          narrow(builder, tensor,
                 DatumType::ofTensor(type.element, candidate->second))
              .tensor;
      return body();
    };
    if (std::next(candidate) == type.shapes.end())
      return assumeRank();
    return buildBranch(builder, isEqual(rank, candidate->first), assumeRank,
                       [&] { return self(self, std::next(candidate)); });
  };
  return buildFrom(buildFrom, type.shapes.begin());
}

/// Creates an `scf.while` around `draft`, whose arguments are the index and
/// then the carried values. It yields the next index, whether to go on, and the
/// carried values.
static scf::WhileOp createWhile(GraphBuilder::State &state, Draft &draft,
                                const std::optional<Dim> &count,
                                const Dim &enters, ArrayRef<Value> initial) {
  Value limit = count ? state.materialize(*count) : nullptr;
  SmallVector<Value> operands{state.materialize(Dim(0)),
                              state.materializeCondition(enters)};
  llvm::append_range(operands, initial);
  auto withoutFlag = [](ValueRange values) {
    SmallVector<Value> rest(values.drop_front());
    rest.front() = values.front();
    return rest;
  };
  auto op = state.create<scf::WhileOp>(
      TypeRange(ValueRange(withoutFlag(operands))), operands,
      [&](OpBuilder &ops, Location loc, ValueRange arguments) {
        Value proceeds = arguments[1];
        if (limit)
          proceeds = arith::AndIOp::create(
              ops, loc, proceeds,
              arith::CmpIOp::create(ops, loc, arith::CmpIPredicate::slt,
                                    arguments[0], limit));
        scf::ConditionOp::create(ops, loc, proceeds, withoutFlag(arguments));
      },
      nullptr);
  draft.moveInto(op.getAfter());
  return op;
}

LoopResults onnx_lite::buildLoop(
    GraphBuilder &builder, const std::optional<Dim> &count, const Dim &enters,
    ArrayRef<Datum> initial,
    function_ref<Iteration(const Dim &, ArrayRef<Datum>)> body) {
  GraphBuilder::State &state = builder.getState();
  Interval counts = Interval::ofSize();
  if (count)
    counts.max = std::clamp<int64_t>(count->getRange().max, 1, counts.max);

  // The first attempt has the initial values' own types. Each later one widens
  // what the last changed, until the body keeps them.
  auto types = llvm::map_to_vector(initial, getType);
  std::optional<Draft> draft;
  Value index;
  Iteration iteration;
  for (bool isFirst = true;; isFirst = false) {
    draft.emplace(state);
    std::optional<ImportError> misfit = draft->tryExtend([&] {
      index = draft->addArgument(state.ops.getIndexType());
      auto arguments = llvm::map_to_vector(types, [&](const DatumType &type) {
        return draft->addArgument(getDialectType(builder, type));
      });
      iteration = body(
          state.algebra.createSymbol(index, {0, counts.max - 1}, "iteration"),
          adoptAll(builder, arguments, types));
    });
    if (misfit) {
      Dim runs = count ? minOf(enters, isLess(0, *count)) : enters;
      deferMisfit(state, isFirst ? runs : 1, *misfit);
      return {Results(initial), {}, 0, misfit};
    }
    bool isStable = true;
    for (auto [type, next] : llvm::zip_equal(types, iteration.carried)) {
      DatumType wider =
          join(builder, type, getType(next), nullptr, &draft->facts);
      isStable &= std::exchange(type, wider) == wider;
    }
    if (isStable)
      break;
  }

  SmallVector<Value> operands = upcastAll(builder, initial, types);
  Results next = iteration.carried;
  for (const Datum &item : iteration.collected) {
    DatumType type = join(builder, getType(item), getType(item));
    if (type.isSequence || type.isOptional)
      refuse("a scan output is a {0}, but must be a tensor", type.str());
    type.isSequence = true;
    types.push_back(type);
    operands.push_back(
        getValue(createCall(builder, "sequence_construct", {}, type)[0]));
    draft->extend([&] {
      Datum sequence =
          adopt(builder, draft->addArgument(operands.back().getType()), type);
      next.append(
          createCall(builder, "sequence_insert", {sequence, item}, type));
    });
  }

  bool isCounted = count && draft->facts.provesEqual(iteration.proceeds, 1);
  draft->extend([&] {
    SmallVector<Value> yielded = upcastAll(builder, next, types);
    if (!isCounted)
      yielded.insert(
          yielded.begin(),
          {state.create<arith::AddIOp>(index, state.materialize(Dim(1))),
           state.materializeCondition(iteration.proceeds)});
    state.create<scf::YieldOp>(yielded);
  });

  Dim numIterations;
  ValueRange results;
  if (isCounted) {
    numIterations = builder.requireSize(enters * maxOf(*count, 0), "");
    SmallVector<Value, 3> bounds = llvm::map_to_vector<3>(
        Shape{0, numIterations, 1},
        [&](const Dim &bound) { return state.materialize(bound); });
    auto op =
        state.create<scf::ForOp>(bounds[0], bounds[1], bounds[2], operands);
    draft->moveInto(op.getRegion());
    results = op.getResults();
  } else {
    scf::WhileOp op = createWhile(state, *draft, count, enters, operands);
    numIterations = state.algebra.createSymbol(op.getResult(0), counts);
    results = op.getResults().drop_front();
  }
  Results data = adoptAll(builder, results, types);
  return {Results(ArrayRef<Datum>(data).take_front(initial.size())),
          Results(ArrayRef<Datum>(data).drop_front(initial.size())),
          numIterations};
}

Tensors GraphBuilder::forLoop(
    const Dim &count, ArrayRef<Tensor> initial,
    function_ref<Tensors(const Dim &, ArrayRef<Tensor>)> body) {
  auto iterate = [&](const Dim &index, ArrayRef<Datum> carried) {
    return Iteration{body(index, getTensors(carried))};
  };
  return getTensors(
      buildLoop(*this, count, 1, Results(Tensors(initial)), iterate).carried);
}

Tensors
GraphBuilder::whileLoop(ArrayRef<Tensor> initial,
                        function_ref<Tensor(ArrayRef<Tensor>)> condition,
                        function_ref<Tensors(ArrayRef<Tensor>)> body) {
  auto iterate = [&](const Dim &, ArrayRef<Datum> carried) {
    Tensors next = body(getTensors(carried));
    return Iteration{next, {}, condition(next).item()};
  };
  return getTensors(buildLoop(*this, std::nullopt, condition(initial).item(),
                              Results(Tensors(initial)), iterate)
                        .carried);
}

Tensors GraphBuilder::ifThenElse(const Tensor &condition,
                                 function_ref<Tensors()> onTrue,
                                 function_ref<Tensors()> onFalse) {
  return getTensors(buildBranch(
      *this, condition.item(), [&] { return Results(onTrue()); },
      [&] { return Results(onFalse()); }));
}
