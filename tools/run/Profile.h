// Collects the times of a model's kernels.

#ifndef ONNX_LITE_TOOLS_RUN_PROFILE_H
#define ONNX_LITE_TOOLS_RUN_PROFILE_H

#include "mlir/Support/LLVM.h"
#include "onnx-lite/Runtime/Interface.h"

#include <map>
#include <vector>

namespace mlir::onnx_lite {

/// It reorders `samples`, of which there must be some.
double getMedian(std::vector<double> &samples);

class Profile {
public:
  OnnxLiteProfiler getProfiler();
  /// Ends one call of the model.
  void endCall();

  /// The median over the calls, for each launch in program order.
  void print(raw_ostream &out);
  /// The last call, in the JSON format that Perfetto and Chrome open.
  void writeTrace(raw_ostream &out) const;

private:
  struct Event {
    const OnnxLiteLaunch *launch;
    int64_t start, duration;
  };
  struct Samples {
    /// Nanoseconds in each call. A launch in a loop runs `count` times in one.
    std::vector<double> times;
    int64_t count = 0;
  };

  std::vector<Event> current, last;
  std::map<const OnnxLiteLaunch *, Samples> samples;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TOOLS_RUN_PROFILE_H
