// Collects the times of a model's kernels.

#include "run/Profile.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::onnx_lite;

double mlir::onnx_lite::getMedian(std::vector<double> &samples) {
  auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

OnnxLiteProfiler Profile::getProfiler() {
  return {[](void *self, const OnnxLiteLaunch *launch, int64_t start,
             int64_t duration) {
            static_cast<Profile *>(self)->current.push_back(
                {launch, start, duration});
          },
          this};
}

void Profile::endCall() {
  for (auto &[launch, seen] : samples)
    seen.count = 0;
  for (const Event &event : current) {
    Samples &seen = samples[event.launch];
    if (seen.count++ == 0)
      seen.times.push_back(0);
    seen.times.back() += static_cast<double>(event.duration);
  }
  last.swap(current);
  current.clear();
}

void Profile::print(raw_ostream &out) {
  double total = 0;
  for (auto &[launch, seen] : samples)
    total += getMedian(seen.times);
  out << "       us  share  GFLOP/s  kernel: schedule: nodes\n";
  for (auto &[launch, seen] : samples) {
    double time = std::max(getMedian(seen.times), 1.0);
    // Operations are counted only in sums of static size.
    std::string rate =
        launch->flops == 0
            ? "-"
            : llvm::formatv("{0:F1}",
                            static_cast<double>(launch->flops * seen.count) /
                                time)
                  .str();
    out << llvm::format("%9.1f %5.1f%% %8s  %s: %s: %s\n", time / 1e3,
                        100 * time / total, rate.c_str(), launch->kernel,
                        launch->schedule, launch->nodes);
  }
}

void Profile::writeTrace(raw_ostream &out) const {
  llvm::json::OStream json(out);
  auto toText = [](StringRef text) {
    return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  };
  json.array([&] {
    for (const Event &event : last)
      json.value(llvm::json::Object{
          {"name", toText(event.launch->nodes)},
          {"ph", "X"},
          {"pid", 0},
          {"tid", 0},
          {"ts", static_cast<double>(event.start - last.front().start) / 1e3},
          {"dur", static_cast<double>(event.duration) / 1e3},
          {"args", llvm::json::Object{{"kernel", event.launch->kernel},
                                      {"schedule", event.launch->schedule},
                                      {"flops", event.launch->flops}}}});
  });
}
