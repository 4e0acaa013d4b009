add_onnx_lite_library(OnnxLiteCodegen
  Analysis/ByteSlices.cpp
  Analysis/Contraction.cpp
  Analysis/Convolution.cpp
  Analysis/RegisterTile.cpp
  Analysis/Schedule.cpp
  Analysis/Shapes.cpp
  Analysis/Stage.cpp
  Kernels/BufferizeKernelSignatures.cpp
  Kernels/FuseStages.cpp
  Kernels/GroupStages.cpp
  Kernels/LowerToLoops.cpp
  Kernels/OutlineKernels.cpp
  Memory/BufferizeEntry.cpp
  Memory/DispatchTasks.cpp
  Memory/Ownership.cpp
  Memory/PlanMemory.cpp
  Pipelines.cpp
  Rewrites/AvoidSaturation.cpp
  Rewrites/ChooseWinograd.cpp
  Rewrites/CompressedWeights.cpp
  Rewrites/GroupTaps.cpp
  Rewrites/PackOperands.cpp
  Rewrites/PairProducts.cpp
  Rewrites/ShareConcats.cpp
  Rewrites/TensorBuilder.cpp
  Rewrites/UseMatrices.cpp
  Rewrites/UseWinograd.cpp
  Rewrites/WinogradForms.cpp
  Tiling/Buffer.cpp
  Tiling/ChooseSchedules.cpp
  Tiling/ChooseTile.cpp
  Tiling/DotProducts.cpp
  Tiling/InterleaveChains.cpp
  Tiling/KernelMemory.cpp
  Tiling/Loops.cpp
  Tiling/MatrixTiles.cpp
  Tiling/Panel.cpp
  Tiling/Prefetch.cpp
  Tiling/Reduce.cpp
  Tiling/StageTiler.cpp
  Tiling/TileAndVectorize.cpp
  Tiling/Transposer.cpp
  Vectorize/Branches.cpp
  Vectorize/Lanes.cpp
  Vectorize/Tracer.cpp
  Vectorize/Vectorizer.cpp
  LINK OnnxLiteCpu OnnxLiteDialect OnnxLiteSupport)
target_include_directories(OnnxLiteCodegen PRIVATE .)
# It passes over every weight several times.
set_source_files_properties(Rewrites/AvoidSaturation.cpp PROPERTIES
  COMPILE_OPTIONS -ftree-vectorize)
