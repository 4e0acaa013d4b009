# The runtime is an archive for each architecture, which the compiler embeds.

cmake_minimum_required(VERSION 4.4)
project(onnx-lite-runtime LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(sources
  Call.cpp CheckCpu.cpp Clock.cpp Context.cpp Conversions.cpp Copy.cpp
  Dispatch.cpp Heap.cpp Memory.cpp Ports.cpp Sequences.cpp Strings.cpp
  Threads.cpp Values.cpp WeightsFile.cpp
  Ops/Fourier.cpp Ops/Regions.cpp Ops/Selection.cpp Ops/Text.cpp Ops/Trace.cpp)

foreach(arch x86_64 aarch64)
  set(name OnnxLiteRuntime-${arch})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PRIVATE . ../../include)
  target_compile_options(${name} PRIVATE --target=${arch}-linux-gnu -O2 -g0 -fPIC
    -fno-exceptions -fno-rtti -fvisibility=hidden -ffunction-sections
    -fdata-sections -fno-stack-protector -fno-math-errno
    -ffp-contract=off -Wall -Wextra -Wno-unused-parameter
    -Wno-missing-field-initializers)
endforeach()

target_compile_options(OnnxLiteRuntime-aarch64 PRIVATE -mno-outline-atomics)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_include_directories(OnnxLiteRuntime-aarch64 SYSTEM PRIVATE
    /usr/aarch64-linux-gnu/include)
endif()
# RE2's header needs a C++ library, which only this machine's architecture has.
target_sources(OnnxLiteRuntime-${CMAKE_SYSTEM_PROCESSOR} PRIVATE Ops/Regex.cpp)
