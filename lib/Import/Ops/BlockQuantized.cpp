// Operators on weights that are packed in blocks, each with a scale.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Splits each byte along the last axis into fields of `bits`, lowest first.
static Tensor unpack(const Tensor &bytes, int64_t bits) {
  if (bits != 2 && bits != 4 && bits != 8)
    refuse("\"bits\" must be 2, 4 or 8, not {0}", bits);
  if (bits == 8)
    return bytes;
  Tensor shifts = (bytes.builder().iota(8 / bits) * bits).cast(DType::U8);
  return ((bytes.unsqueeze({-1}) >> shifts) & ((1 << bits) - 1)).flatten(-2);
}

static Tensor getMiddle(GraphBuilder &builder, int64_t bits) {
  return builder.scalar(DType::U8, 1 << (bits - 1));
}

/// The weights stay an expression of their packed bytes, for the product to
/// widen as it reads them.
static Tensor importMatMulNBits(Node &node) {
  GraphBuilder &builder = node.builder();
  auto k = node.attr<int64_t>("K"), n = node.attr<int64_t>("N");
  auto bits = node.attr<int64_t>("bits", 4);
  auto blockSize = node.attr<int64_t>("block_size");
  if (k < 1 || n < 1 || blockSize < 1)
    refuse("\"K\", \"N\" and \"block_size\" must be positive");
  if (node.attr<int64_t>("weight_prepacked", 0) != 0)
    refuse("weights that were packed for a GPU are not supported");
  // It permits less accuracy, and does not ask for it.
  node.ignoreAttr("accuracy_level");
  Dim blocks = ceilDiv(k, blockSize);

  Tensor values = unpack(node.input(1), bits).reshape({n, blocks * blockSize});
  Quantized weights{values.slice(1, 0, k), node.input(2).reshape({n, blocks}),
                    node.optionalInput(3)};
  Tensor &zero = weights.zero;
  if (!zero)
    zero = getMiddle(builder, bits);
  else if (isFloat(zero.type()))
    zero = zero.reshape({n, blocks});
  else
    zero = unpack(zero.reshape({n, ceilDiv(blocks * bits, 8)}), bits)
               .slice(1, 0, blocks);

  if (Tensor groups = node.optionalInput(4)) {
    Tensor block = checkIndices(groups.slice(0, 0, k), blocks);
    weights = mapParameters(weights, [&](const Tensor &parameter) {
      return parameter.rank() == 0 ? parameter : take(parameter, 1, block);
    });
  } else {
    weights = weights.inBlocks(1, blockSize);
  }
  Tensor a = node.input(0);
  Tensor y = matmul(widen(a), weights.dequantize().transpose({1, 0}));
  return addBias(y, node.optionalInput(5)).cast(a.type());
}

static Tensor importGatherBlockQuantized(Node &node) {
  Quantized table{node.input(0), node.input(2), node.optionalInput(3)};
  auto bits = node.attr<int64_t>("bits", 4);
  if (table.values.type() == DType::U8) {
    table.values = unpack(table.values, bits);
    table.zero =
        table.zero ? unpack(table.zero, bits).slice(-1, 0, table.scale.dim(-1))
                   : getMiddle(node.builder(), bits);
  }
  int64_t axis = table.values.axis(node.attr<int64_t>("gather_axis", 0));
  int64_t blocked = table.values.axis(node.attr<int64_t>("quantize_axis", 1));
  auto blockSize = node.attr<int64_t>("block_size", 128);
  if (blockSize < 1)
    refuse("\"block_size\" must be positive, not {0}", blockSize);
  Shape blocks = table.values.shape();
  blocks[blocked] = ceilDiv(blocks[blocked], blockSize);
  Tensor indices = checkIndices(node.input(1), table.values.dim(axis));

  // Only the rows that are read are dequantized.
  Quantized rows = mapParameters(table, [&](const Tensor &parameter) {
    if (parameter.rank() == 0)
      return parameter;
    return take(node.builder().requireShape(parameter, blocks,
                                            "a scale or zero point for blocks"),
                axis, axis == blocked ? indices / blockSize : indices);
  });
  rows.values = take(table.values, axis, indices);
  if (axis != blocked)
    rows = rows.inBlocks(blocked + (blocked > axis ? indices.rank() - 1 : 0),
                         blockSize);
  return rows.dequantize().cast(table.scale.type());
}

static void addOperators(OperatorTable &table) {
  table.add(kMicrosoftDomain, "MatMulNBits", 1, importMatMulNBits);
  table.add(kMicrosoftDomain, "GatherBlockQuantized", 1,
            importGatherBlockQuantized);
}

static const OperatorFamily family(addOperators);
