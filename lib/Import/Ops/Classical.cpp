// The operators of ai.onnx.ml: look-ups and ensembles of decision trees.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Selection.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importArrayFeatureExtractor(Node &node) {
  Tensor x = node.input(0);
  Tensor y =
      take(x, x.axis(-1), checkIndices(node.input(1).flatten(), x.dim(-1)));
  return x.rank() == 1 ? y.unsqueeze({0}) : y;
}

static Results importBinarizer(Node &node) {
  Tensor x = node.input(0);
  return (toReal(x) > node.attr<double>("threshold")).cast(x.type());
}

/// The one attribute that is `prefix` and then a kind of list.
static Tensor findList(Node &node, StringRef prefix) {
  for (StringRef kind : {"tensor", "strings", "int64s", "floats"})
    if (std::string name = (prefix + kind).str(); node.hasAttr(name))
      return node.attr<Tensor>(name).flatten();
  refuse("attribute \"{0}*\" is missing", prefix);
}

static Results importLabelEncoder(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor keys = findList(node, "keys_");
  Tensor values =
      builder.requireShape(findList(node, "values_"), keys.shape(), "values");
  for (StringRef name : {"default_string", "default_int64", "default_float"})
    node.ignoreAttr(name);
  DType type = values.type();
  auto fallback =
      node.attr<Tensor>(node.hasAttr("default_tensor") ? "default_tensor"
                        : type == DType::String        ? "default_string"
                        : isFloat(type)                ? "default_float"
                                                       : "default_int64");
  return take(concat({values, fallback.reshape({1}).cast(type)}, 0), 0,
              findKeys(node.input(0), keys));
}

namespace {
/// The splits and then the leaves of all trees, as states of one automaton in
/// which a leaf leads to itself.
struct Forest {
  explicit Forest(Node &node);

  int64_t numSplits;
  Ints roots, onTrue, onFalse;
  int64_t depth = 0;
};
} // namespace

Forest::Forest(Node &node)
    : numSplits(std::ssize(node.attr<Ints>("nodes_featureids"))),
      roots(node.attr<Ints>("tree_roots")) {
  int64_t numLeaves = std::ssize(node.attr<Ints>("leaf_targetids"));
  auto readEdges = [&](const std::string &side) {
    Ints next = node.attr<Ints>("nodes_" + side + "nodeids");
    Ints isLeaf = node.attr<Ints>("nodes_" + side + "leafs");
    if (std::ssize(next) != numSplits || std::ssize(isLeaf) != numSplits)
      refuse("the lists of nodes differ in length");
    for (auto [state, leaf] : llvm::zip_equal(next, isLeaf)) {
      if (state < 0 || state >= (leaf ? numLeaves : numSplits))
        refuse("a branch leads to {0}, which does not exist", state);
      state += leaf ? numSplits : 0;
    }
    llvm::append_range(next, llvm::seq(numSplits, numSplits + numLeaves));
    return next;
  };
  onTrue = readEdges("true");
  onFalse = readEdges("false");
  if (llvm::any_of(roots,
                   [&](int64_t root) { return root < 0 || root >= numSplits; }))
    refuse("a tree's root does not exist");
  for (DenseSet<int64_t> level(llvm::from_range, roots); !level.empty();
       ++depth) {
    if (depth > numSplits)
      refuse("a tree has a cycle");
    for (int64_t state : std::exchange(level, {}))
      for (int64_t next : {onTrue[state], onFalse[state]})
        if (next < numSplits)
          level.insert(next);
  }
}

/// For each split, the values that its set holds, padded with NaN.
static Tensor readMembers(Node &node, ArrayRef<int64_t> modes, DType type) {
  constexpr int64_t kMember = 6;
  std::optional<Tensor> given = node.findAttr<Tensor>("membership_values");
  Floats values = given ? given->constantFloats().value_or(Floats()) : Floats();
  ArrayRef<double> rest = values;
  SmallVector<ArrayRef<double>> sets;
  size_t widest = 1;
  for (int64_t mode : modes) {
    sets.push_back(rest.take_while(
        [&](double x) { return mode == kMember && !std::isnan(x); }));
    rest = rest.drop_front(
        std::min(rest.size(), sets.back().size() + (mode == kMember)));
    widest = std::max(widest, sets.back().size());
  }
  Floats table(sets.size() * widest, NAN);
  for (auto [index, set] : llvm::enumerate(sets))
    llvm::copy(set, table.begin() + index * widest);
  return node.builder()
      .floats(table, type)
      .reshape({std::ssize(sets), static_cast<int64_t>(widest)});
}

static Tensor transformScores(const Tensor &scores, int64_t transform) {
  enum : uint8_t { None, Softmax, Logistic, SoftmaxZero };
  switch (transform) {
  case None:
    return scores;
  case Softmax:
    return softmax(scores, {1});
  case Logistic:
    return sigmoid(scores);
  case SoftmaxZero:
    return where(equal(scores, 0), 0,
                 softmax(where(equal(scores, 0), -INFINITY, scores), {1}));
  default:
    refuse("post_transform {0} is not supported", transform);
  }
}

static Results importTreeEnsemble(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = widen(expectRank(node.input(0), 2, "the input"));
  Forest forest(node);
  node.ignoreAttr("nodes_hitrates");
  auto perSplit = [&](const Tensor &list, StringRef name) {
    return builder.requireShape(list, {forest.numSplits}, name);
  };
  auto readSplits = [&](StringRef name) {
    return perSplit(node.attr<Tensor>(name), name);
  };
  Tensor features = checkIndices(readSplits("nodes_featureids"), x.dim(1));
  Tensor thresholds = readSplits("nodes_splits").cast(x.type());
  Tensor modes = readSplits("nodes_modes");
  Tensor members =
      readMembers(node, modes.constantInts().value_or(Ints()), x.type());
  Tensor takesMissing =
      node.hasAttr("nodes_missing_value_tracks_true")
          ? readSplits("nodes_missing_value_tracks_true").cast(DType::Bool)
          : builder.full({forest.numSplits}, DType::Bool, 0);
  Tensor onTrue = builder.ints(forest.onTrue),
         onFalse = builder.ints(forest.onFalse);

  Shape shape{x.dim(0), std::ssize(forest.roots)};
  auto descend = [&](const Dim &, ArrayRef<Tensor> carried) {
    auto at = [&](const Tensor &table) { return take(table, 0, carried[0]); };
    Tensor value = gather(x, {int64_t{0}, at(features)}, shape),
           bound = at(thresholds);
    Tensor holds = equal(value.unsqueeze({2}), at(members))
                       .reduce(Combiner::Max, {2}, false);
    Tensors tests{value <= bound,  (value < bound),     value >= bound,
                  (value > bound), equal(value, bound), ~equal(value, bound)};
    for (auto [mode, test] : llvm::enumerate(tests))
      holds = where(equal(at(modes), mode), test, holds);
    return Tensors{where(where(isNaN(value), at(takesMissing), holds),
                         at(onTrue), at(onFalse))};
  };
  Tensor leaves = builder.forLoop(forest.depth,
                                  builder.ints(forest.roots).broadcastTo(shape),
                                  descend)[0] -
                  forest.numSplits;

  enum : uint8_t { Average, Sum, Min, Max };
  auto function = node.attr<int64_t>("aggregate_function");
  check(function >= Average && function <= Max, "aggregate_function is {0}",
        function);
  Shape result{x.dim(0), node.attr<int64_t>("n_targets")};
  Tensor targets = checkIndices(node.attr<Tensor>("leaf_targetids"), result[1]);
  Tensor weights = builder.requireShape(node.attr<Tensor>("leaf_weights"),
                                        targets.shape(), "leaf_weights");
  SmallVector<Subscript> places{int64_t{0}, take(targets, 0, leaves)};
  weights = take(weights.cast(x.type()), 0, leaves);
  Tensor scores = builder.full(result, x.type(), 0);
  if (function >= Min) // A target that no tree reaches stays at 0.
    scores = scatter(scatter(scores, places, weights), places, weights,
                     function == Min ? Combiner::Min : Combiner::Max);
  else
    scores = scatter(scores, places, weights, Combiner::Sum) /
             (function == Average ? shape[1] : 1);
  return transformScores(scores, node.attr<int64_t>("post_transform"))
      .cast(node.input(0).type());
}

static void addOperators(OperatorTable &table) {
  constexpr StringLiteral kDomain = "ai.onnx.ml";
  table.add(kDomain, "ArrayFeatureExtractor", 1, importArrayFeatureExtractor);
  table.add(kDomain, "Binarizer", 1, importBinarizer);
  table.add(kDomain, "LabelEncoder", 2, importLabelEncoder);
  table.add(kDomain, "TreeEnsemble", 5, importTreeEnsemble);
}

static const OperatorFamily family(addOperators);
