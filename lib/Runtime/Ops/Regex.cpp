// RegexFullMatch, which ONNX defines by RE2. Only models that use it need RE2.

#include "Function.h"

#include <re2/re2.h>

using namespace onnx_lite::runtime;

/// (strings) {pattern}. The importer has checked the pattern.
ONNX_LITE_FUNCTION(regex_full_match) {
  const Value &x = call.input(0);
  bool *matches = call.allocate<bool>(0, ONNX_LITE_BOOL, getShape(x));
  auto view = [](String string) {
    return re2::StringPiece(getData(string), getSize(string));
  };
  RE2 pattern(view(call.getString("pattern")));
  for (int64_t i = 0, size = getSize(x); i < size; ++i)
    matches[i] = RE2::FullMatch(view(getData<String>(x)[i]), pattern);
}
