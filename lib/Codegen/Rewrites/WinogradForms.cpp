// The matrices of Winograd's minimal filtering forms for three taps.

#include "Rewrites/WinogradForms.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

SmallVector<WinogradForm, 2> WinogradForm::getAll() {
  // clang-format off
  return {{.tile = 2,
           .input = {1,  0, -1,  0,
                     0,  1,  1,  0,
                     0, -1,  1,  0,
                     0,  1,  0, -1},
           .output = {1, 1,  1,  0,
                      0, 1, -1, -1},
           .filter = {1,     0,   0,
                      0.5,  0.5, 0.5,
                      0.5, -0.5, 0.5,
                      0,     0,   1}},
          {.tile = 4,
           .input = {4,  0, -5,  0, 1, 0,
                     0, -4, -4,  1, 1, 0,
                     0,  4, -4, -1, 1, 0,
                     0, -2, -1,  2, 1, 0,
                     0,  2, -1, -2, 1, 0,
                     0,  4,  0, -5, 0, 1},
           .output = {1, 1,  1, 1,  1, 0,
                      0, 1, -1, 2, -2, 0,
                      0, 1,  1, 4,  4, 0,
                      0, 1, -1, 8, -8, 1},
           .filter = { 1. / 4,        0,       0,
                      -1. / 6,  -1. / 6, -1. / 6,
                      -1. / 6,   1. / 6, -1. / 6,
                      1. / 24,  1. / 12,  1. / 6,
                      1. / 24, -1. / 12,  1. / 6,
                            0,        0,       1}}};
  // clang-format on
}

WinogradForm WinogradForm::toIntegers() const {
  // Each row of G gives its unit to a column of A^T.
  WinogradForm form = *this;
  SmallVector<double> units(getSide(), 1);
  for (auto [index, entry] : llvm::enumerate(filter))
    if (entry != 0)
      units[index / kTaps] = std::min(units[index / kTaps], std::abs(entry));
  double smallest = *llvm::min_element(units);
  for (auto [index, entry] : llvm::enumerate(form.filter))
    entry = std::round(entry / units[index / kTaps]);
  for (auto [index, entry] : llvm::enumerate(form.output))
    entry = std::round(entry * units[index % units.size()] / smallest);
  form.gain = std::lround(1 / (smallest * smallest));
  return form;
}
