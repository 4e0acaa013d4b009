// The operators' handlers, keyed by domain, name and first opset.

#ifndef ONNX_LITE_LIB_IMPORT_OPERATORTABLE_H
#define ONNX_LITE_LIB_IMPORT_OPERATORTABLE_H

#include "Node.h"

#include <functional>
#include <map>

namespace mlir::onnx_lite {

using Handler = std::function<Results(Node &)>;

/// An operator with no handler is expanded from its function body, if ONNX
/// gives it one.
class OperatorTable {
public:
  /// Serves opsets from `firstOpset` until that of the name's next handler.
  void add(StringRef domain, StringRef name, int64_t firstOpset,
           Handler handler);
  void add(StringRef name, int64_t firstOpset, Handler handler) {
    add("", name, firstOpset, std::move(handler));
  }

  const Handler *lookup(StringRef domain, StringRef name, int64_t opset) const;

  using Key = std::pair<std::string, std::string>;
  using Versions = std::map<int64_t, Handler>;
  const std::map<Key, Versions> &getEntries() const { return entries; }

  /// The table of every family.
  static const OperatorTable &get();

private:
  std::map<Key, Versions> entries;
};

/// Enters a family of operators in the table. Its file in Ops/ ends with
///
///     static const OperatorFamily family(addOperators);
struct OperatorFamily {
  explicit OperatorFamily(void (*addOperators)(OperatorTable &)) noexcept;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPERATORTABLE_H
