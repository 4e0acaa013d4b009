// Matrix products and determinants.

#include "Activation.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

static Tensor scale(const Tensor &x, double factor) {
  if (factor == 1)
    return x;
  if (isInteger(x.type()) && std::trunc(factor) != factor)
    return (toReal(x) * factor).cast(x.type());
  return x * factor;
}

/// The product of the first two inputs, before it is rounded to their type. If
/// both were dequantized, it is that of their integers.
static Tensor multiplyInputs(Node &node, bool transposesA = false,
                             bool transposesB = false) {
  Tensor a = node.input(0), b = node.input(1);
  auto lhs = Quantized::findSource(a),
       rhs = Quantized::findSource(b, transposesB ? 0 : -1);
  bool isExact = lhs && rhs && a.rank() > 1 && b.rank() > 1 &&
                 sumsFit(b.dim(transposesB ? -1 : -2));
  Tensor &left = isExact ? lhs->values : a, &right = isExact ? rhs->values : b;
  left = transposesA && left.rank() > 1 ? left.moveAxis(-1, -2) : left;
  right = transposesB ? right.transpose({1, 0}) : right;
  return isExact ? multiplyMatrices(*lhs, *rhs).dequantize()
                 : matmul(a, b, widen(a.type()));
}

/// Gemm's result, before it is rounded to the operands' type.
static Tensor computeGemm(Node &node) {
  if (node.opset() < 29)
    expectRank(node.input(0), 2, "A");
  expectRank(node.input(1), 2, "B");
  Tensor y = scale(multiplyInputs(node, node.attr("transA", false),
                                  node.attr("transB", false)),
                   node.attr("alpha", 1.0));

  node.ignoreAttr("broadcast");
  double beta = node.attr("beta", 1.0);
  if (!node.hasInput(2) || beta == 0)
    return y;
  return y + scale(widen(node.input(2)), beta).broadcastTo(y.shape());
}

static Tensor importFusedGemm(Node &node) {
  Activation activation = getActivation(
      node.attr<StringRef>("activation"), [&](StringRef name, double fallback) {
        return node.attr(("activation_" + name).str(), fallback);
      });
  return activation(computeGemm(node)).roundTo(node.input(0).type());
}

static Tensor importFusedMatMul(Node &node) {
  auto getOperand = [&](int64_t index, StringRef batchFlag, StringRef flag) {
    Tensor x = node.input(index);
    if (node.attr(batchFlag, false))
      x = x.moveAxis(0, -2);
    return node.attr(flag, false) && x.rank() > 1 ? x.moveAxis(-1, -2) : x;
  };
  Tensor a = getOperand(0, "transBatchA", "transA");
  Tensor b = getOperand(1, "transBatchB", "transB");
  return scale(matmul(a, b, widen(a.type())), node.attr("alpha", 1.0))
      .cast(a.type());
}

/// Gaussian elimination with partial pivoting, on all matrices at once.
static Tensor importDet(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  check(x.rank() >= 2, "the shape {0} is not that of matrices", x.shape());
  Dim n = builder.requireEqual(x.dim(-2), x.dim(-1),
                               "the matrices have {0} rows but {1} columns");
  ArrayRef<Dim> batchShape = ArrayRef(x.shape()).drop_back(2);
  Dim batch = product(batchShape);
  Tensor row = builder.iota(n).unsqueeze({1});

  auto eliminate = [&](const Dim &k, ArrayRef<Tensor> carried) -> Tensors {
    Tensor matrix = carried[0];
    Tensor candidates = where(row >= k, abs(matrix.slice(2, k, 1)), -1);
    Tensor best = argExtreme(Combiner::Max, candidates, 1);
    Tensor pivotRow =
        gather(matrix, {int64_t{0}, best, int64_t{2}}, {batch, 1, n});
    Tensor pivot = pivotRow.slice(2, k, 1);
    // Row k is never read again, so only half of the exchange is needed.
    matrix = where(equal(row, best), matrix.slice(1, k, 1), matrix);
    Tensor factors = matrix.slice(2, k, 1) / where(equal(pivot, 0), 1, pivot);
    return {matrix - factors * pivotRow,
            carried[1] * where(equal(best, k), pivot, -pivot)};
  };
  Tensor matrices = widen(x).reshape({batch, n, n});
  Tensor ones = builder.full({batch, 1, 1}, matrices.type(), 1);
  return builder.forLoop(n, {matrices, ones}, eliminate)[1]
      .reshape(batchShape)
      .cast(x.type());
}

static void addOperators(OperatorTable &table) {
  table.add("Gemm", 1, [](Node &node) {
    return computeGemm(node).roundTo(node.input(0).type());
  });
  table.add("MatMul", 1, [](Node &node) {
    return multiplyInputs(node).roundTo(node.input(0).type());
  });
  table.add("Det", 11, importDet);

  table.add(kMicrosoftDomain, "FusedGemm", 1, importFusedGemm);
  table.add(kMicrosoftDomain, "FusedMatMul", 1, importFusedMatMul);
}

static const OperatorFamily family(addOperators);
