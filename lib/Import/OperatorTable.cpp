// The operators' handlers, keyed by domain, name and first opset.

#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static SmallVector<void (*)(OperatorTable &)> &getFamilies() {
  static SmallVector<void (*)(OperatorTable &)> families;
  return families;
}

OperatorFamily::OperatorFamily(void (*addOperators)(OperatorTable &)) noexcept {
  getFamilies().push_back(addOperators);
}

const OperatorTable &OperatorTable::get() {
  static const OperatorTable table = [] {
    OperatorTable table;
    for (auto *addOperators : getFamilies())
      addOperators(table);
    return table;
  }();
  return table;
}

void OperatorTable::add(StringRef domain, StringRef name, int64_t firstOpset,
                        Handler handler) {
  Versions &versions = entries[{domain.str(), name.str()}];
  if (!versions.try_emplace(firstOpset, std::move(handler)).second)
    llvm::reportFatalInternalError("two handlers for " + name);
}

const Handler *OperatorTable::lookup(StringRef domain, StringRef name,
                                     int64_t opset) const {
  auto entry = entries.find({domain.str(), name.str()});
  if (entry == entries.end())
    return nullptr;
  auto next = entry->second.upper_bound(opset);
  return next == entry->second.begin() ? nullptr : &std::prev(next)->second;
}
