// Brings a contraction of bytes to the form that matrix registers multiply.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_USEMATRICES_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_USEMATRICES_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// Whether matrix registers would compute `contraction` faster than vectors.
bool suitsMatrices(const Contraction &contraction, Shapes &shapes,
                   const Cpu &cpu);

/// One instruction loads such a register from evenly spaced rows of memory. So
/// the left operand becomes a stored matrix whose rows are whole vectors: a
/// convolution's windows are copied out, and zeros fill the last vector.
Contraction useMatrices(Contraction contraction, Shapes &shapes,
                        const Cpu &cpu);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_USEMATRICES_H
