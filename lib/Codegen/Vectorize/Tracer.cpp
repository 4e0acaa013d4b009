// Finds what a stage reads and writes, by vectorizing it into a scrap block.

#include "Vectorize/Tracer.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Tracer::Tracer(func::FuncOp function)
    : shapes(function), builder(function.getLoc(), function.getContext()) {
  builder.setInsertionPointToEnd(&scrap);
}

Indices Tracer::createCounters(ArrayRef<IndexExpr> sizes) {
  return llvm::map_to_vector<4>(sizes, [&](const IndexExpr &size) {
    Value counter = scrap.addArgument(builder.getIndexType(), builder.getLoc());
    return shapes.algebra.createSymbol(
        counter, {0, std::max<int64_t>(size.getRange().max, 1) - 1});
  });
}

Lanes Tracer::createLanes(int64_t width) {
  return onnx_lite::createLanes(builder, shapes.algebra, width, width);
}

Shape Tracer::getLoops(const Stage &stage) {
  Shape loops = shapes.of(stage.anchor);
  if (stage.reduction)
    loops.append(shapes.ofReduction(stage.reduction));
  return loops;
}

std::vector<Access> Tracer::trace(const Stage &stage, const Point &loops) {
  std::vector<Access> accesses;
  bool isRepeated = true;
  auto createUnknown = [&](Value tensor, const Point &point) -> Value {
    Type type = getElementTypeOrSelf(tensor);
    if (llvm::any_of(point.indices, isVarying))
      type = point.lanes.getType(type);
    return scrap.addArgument(type, builder.getLoc());
  };
  auto readLeaf = [&](Value leaf, const Point &point) {
    accesses.push_back({leaf, point, isRepeated});
    return createUnknown(leaf, point);
  };
  Vectorizer vectorizer(builder, shapes, readLeaf, /*allowFma=*/false);

  Point point = loops;
  point.indices.truncate(shapes.of(stage.anchor).size());
  Value value;
  if (stage.reduction) {
    vectorizer.step(stage.reduction, loops, createUnknown(stage.anchor, point));
    value = createUnknown(stage.anchor, point);
    isRepeated = false;
  } else {
    value = vectorizer.readAnchor(stage, point);
  }
  vectorizer.finish(stage, value, point);
  accesses.push_back({stage.result->getResult(0), point, isRepeated});
  return accesses;
}
