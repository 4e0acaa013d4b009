// Writes the table of operators for the manual.

#include "Importer.h"
#include "OperatorTable.h"
#include "onnx-lite/Import/Import.h"

#include "onnx/defs/schema.h"

using namespace mlir;
using namespace mlir::onnx_lite;

void onnx_lite::writeOperatorTable(raw_ostream &out) {
  struct Row {
    int64_t firstOpset = INT64_MAX;
    StringRef support = "not supported";
  };
  std::map<OperatorTable::Key, Row> rows;
  for (const onnx::OpSchema &schema :
       onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    Row &row = rows[{schema.domain(), schema.Name()}];
    if (hasBody(&schema))
      row = {std::min<int64_t>(row.firstOpset, schema.since_version()),
             "ONNX's function body"};
  }
  for (const auto &[key, versions] : OperatorTable::get().getEntries())
    rows[key] = {std::min(rows[key].firstOpset, versions.begin()->first),
                 "handler"};

  out << "| Domain | Operator | From opset | Imported by "
         "|\n|---|---|---|---|\n";
  for (const auto &[key, row] : rows)
    out << llvm::formatv(
        "| {0} | {1} | {2} | {3} |\n",
        key.first.empty() ? "ai.onnx" : key.first, key.second,
        row.firstOpset == INT64_MAX ? "" : std::to_string(row.firstOpset),
        row.support);
}
