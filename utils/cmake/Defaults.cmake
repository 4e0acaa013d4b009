# The initial cache (`cmake -C`) of utils/setup.sh and of the wheel.

# Those on the path, where a wheel's build would take the ones that built Python.
set(CMAKE_C_COMPILER cc CACHE STRING "")
set(CMAKE_CXX_COMPILER c++ CACHE STRING "")

# Debian keeps this version's ld.lld beside LLVM's other tools.
set(CMAKE_LINKER_TYPE LLD CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS -B/usr/lib/llvm-22/bin CACHE STRING "")
set(CMAKE_MODULE_LINKER_FLAGS -B/usr/lib/llvm-22/bin CACHE STRING "")

# A compile spends nearly all its time in the MLIR and LLVM libraries, so -O2
# would only make our build slower, and our assertions can stay on.
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE -O1 CACHE STRING "")

# With paths made relative to the checkout, all checkouts share cache entries.
cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout} CCACHE_DEPEND=1
  CCACHE_INODECACHE=1 CCACHE_PCH_EXTSUM=1
  CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  ccache CACHE STRING "")
