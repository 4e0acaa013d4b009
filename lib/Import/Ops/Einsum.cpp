// Einsum, as a chain of matrix products.

#include "Numerics.h"
#include "OperatorTable.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// A letter, or for an axis under an ellipsis its negative position from the
/// ellipsis's end. In order, they are the axes of an implicit result.
using Label = int64_t;
using Labels = SmallVector<Label>;

/// A tensor with a label on each axis.
struct Term {
  Tensor tensor;
  Labels labels;

  bool has(Label label) const { return llvm::is_contained(labels, label); }
  int64_t axisOf(Label label) const {
    return llvm::find(labels, label) - labels.begin();
  }
  Shape sizesOf(ArrayRef<Label> some) const {
    Shape sizes;
    for (Label label : some)
      sizes.push_back(tensor.dim(axisOf(label)));
    return sizes;
  }
  /// The tensor with its axes in `order`.
  Tensor arrange(ArrayRef<Label> order) const {
    Axes permutation;
    for (Label label : order)
      permutation.push_back(axisOf(label));
    return tensor.transpose(permutation);
  }
};
} // namespace

static constexpr llvm::StringLiteral kEllipsis = "...";

template <typename Vector, typename... Rest>
static Vector join(Vector first, const Rest &...rest) {
  (llvm::append_range(first, rest), ...);
  return first;
}

static Labels parseLabels(StringRef text, int64_t ellipsisRank) {
  auto [before, after] = text.split(kEllipsis);
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    refuse("\"{0}\" is not letters with at most one ellipsis", text);
  if (!text.contains(kEllipsis))
    ellipsisRank = 0;
  return join(Labels(), before, llvm::seq<Label>(-ellipsisRank, 0), after);
}

/// Takes the diagonal of each two axes that share a label.
static void takeDiagonals(Term &term) {
  for (int64_t axis = term.tensor.rank() - 1; axis > 0; --axis) {
    int64_t first = term.axisOf(term.labels[axis]);
    if (first == axis)
      continue;
    Tensor &x = term.tensor;
    Dim size = x.builder().requireEqual(x.dim(first), x.dim(axis),
                                        "one label has the sizes {0} and {1}");
    x = x.moveAxis(axis, first + 1)
            .flatten(first, first + 1)
            .slice(first, 0, size, size + 1);
    term.labels.erase(term.labels.begin() + axis);
  }
}

/// Sums the axes whose labels are not in `needed`.
static Term sumOthers(const Term &term, ArrayRef<Label> needed) {
  Axes axes;
  Labels kept;
  for (Label label : term.labels) {
    if (llvm::is_contained(needed, label))
      kept.push_back(label);
    else
      axes.push_back(term.axisOf(label));
  }
  return {term.tensor.sum(axes, /*keepDims=*/false), kept};
}

/// Multiplies two terms, and sums the labels that are not in `needed`.
static Term contract(Term lhs, Term rhs, const Labels &needed) {
  lhs = sumOthers(lhs, join(needed, rhs.labels));
  rhs = sumOthers(rhs, join(needed, lhs.labels));
  Labels batch, rows, inner, columns;
  for (Label label : lhs.labels) {
    if (!rhs.has(label))
      rows.push_back(label);
    else
      (llvm::is_contained(needed, label) ? batch : inner).push_back(label);
  }
  llvm::copy_if(rhs.labels, std::back_inserter(columns),
                [&](Label label) { return !lhs.has(label); });

  // A shared label may have the size 1 on one side.
  GraphBuilder &builder = lhs.tensor.builder();
  Shape batchSizes =
      broadcastShapes(builder, lhs.sizesOf(batch), rhs.sizesOf(batch));
  Shape innerSizes =
      broadcastShapes(builder, lhs.sizesOf(inner), rhs.sizesOf(inner));
  Shape rowSizes = lhs.sizesOf(rows), columnSizes = rhs.sizesOf(columns);
  auto toMatrices = [&](const Tensor &x, const Shape &down,
                        const Shape &across) {
    return x.broadcastTo(join(batchSizes, down, across))
        .reshape(join(batchSizes, Shape{product(down), product(across)}));
  };
  Tensor a =
      toMatrices(lhs.arrange(join(batch, rows, inner)), rowSizes, innerSizes);
  Tensor b = toMatrices(rhs.arrange(join(batch, inner, columns)), innerSizes,
                        columnSizes);
  Tensor result = inner.empty() ? a * b : matmul(a, b);
  return {result.reshape(join(batchSizes, rowSizes, columnSizes)),
          join(batch, rows, columns)};
}

/// The result's labels. `used` has those of the inputs, with their repeats.
static Labels getResultLabels(StringRef equation, Labels used) {
  llvm::sort(used);
  if (!equation.contains("->")) {
    Labels result;
    for (Label label : used)
      if (label < 0 ? !llvm::is_contained(result, label)
                    : llvm::count(used, label) == 1)
        result.push_back(label);
    return result;
  }
  int64_t ellipsisRank = used.empty() ? 0 : std::max<Label>(-used.front(), 0);
  Labels result = parseLabels(equation.split("->").second, ellipsisRank);
  for (Label label : result)
    if (!llvm::is_contained(used, label) || llvm::count(result, label) > 1)
      refuse("the result's label \"{0}\" is repeated or is on no input",
             static_cast<char>(label));
  return result;
}

static Tensor importEinsum(Node &node) {
  std::string equation = node.attr<StringRef>("equation").str();
  std::erase(equation, ' ');
  SmallVector<StringRef> texts;
  StringRef(equation).split("->").first.split(texts, ',');
  if (std::ssize(texts) != node.numInputs())
    refuse("the equation has {0} operands, but the node has {1}", texts.size(),
           node.numInputs());

  SmallVector<Term> terms;
  Labels used;
  for (auto [text, x] : llvm::zip(texts, node.inputs())) {
    int64_t letters = llvm::count_if(text, llvm::isAlpha);
    Term term{widen(x),
              parseLabels(text, std::max<int64_t>(x.rank() - letters, 0))};
    check(std::ssize(term.labels) == x.rank(),
          "\"{0}\" does not fit the shape {1}", text, x.shape());
    llvm::append_range(used, term.labels);
    takeDiagonals(term);
    terms.push_back(term);
  }
  Labels resultLabels = getResultLabels(equation, used);

  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = resultLabels;
    for (const Term &later : llvm::drop_begin(terms, next + 1))
      llvm::append_range(needed, later.labels);
    result = contract(result, terms[next], needed);
  }
  return sumOthers(result, resultLabels)
      .arrange(resultLabels)
      .roundTo(node.input(0).type());
}

static void addOperators(OperatorTable &table) {
  table.add("Einsum", 12, importEinsum);
}

static const OperatorFamily family(addOperators);
