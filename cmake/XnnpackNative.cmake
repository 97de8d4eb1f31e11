# XNNPACK through its own CMake. Provides XNNPACK and pthreadpool.

if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
  message(WARNING "XNNPACK runs about half as fast when built with ${CMAKE_C_COMPILER_ID}; prefer clang.")
endif()

block()
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(CPUINFO_SOURCE_DIR "${PTEC_CPUINFO_SOURCE}")
  set(PTHREADPOOL_SOURCE_DIR "${PTEC_PTHREADPOOL_SOURCE}")
  set(FXDIV_SOURCE_DIR "${PTEC_FXDIV_SOURCE}")
  set(XNNPACK_LIBRARY_TYPE static)
  set(CCACHE_BINARY OFF) # Or XNNPACK would replace the compiler launcher of the whole build.
  foreach(option BUILD_TESTS BUILD_BENCHMARKS BUILD_ALL_MICROKERNELS ENABLE_KLEIDIAI ENABLE_SPARSE)
    set(XNNPACK_${option} OFF)
  endforeach()
  string(APPEND CMAKE_C_FLAGS " -w")
  string(APPEND CMAKE_CXX_FLAGS " -w")
  add_subdirectory("${PTEC_XNNPACK_SOURCE}" "${PROJECT_BINARY_DIR}/xnnpack" EXCLUDE_FROM_ALL SYSTEM)
  # These kernels take 14 or 16 rows at once, but this version pads per-row quantization scales by only 10,
  # so a ragged last row comes out wrong.
  set_source_files_properties("${PTEC_XNNPACK_SOURCE}/src/configs/gemm-config.c" DIRECTORY "${PTEC_XNNPACK_SOURCE}"
    PROPERTIES COMPILE_OPTIONS "-UXNN_ENABLE_AVX512VNNIGFNI;-UXNN_ENABLE_AVX512AMX")
  # XNNPACK always asks pthreadpool to flush subnormal numbers to zero, which PyTorch does not do.
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/keep_subnormals.h" CONTENT [[
#include <pthreadpool.h>
#undef PTHREADPOOL_FLAG_DISABLE_DENORMALS
#define PTHREADPOOL_FLAG_DISABLE_DENORMALS 0
]])
  set_source_files_properties("${PTEC_XNNPACK_SOURCE}/src/operator-run.c" DIRECTORY "${PTEC_XNNPACK_SOURCE}"
    PROPERTIES COMPILE_OPTIONS "-include;${PROJECT_BINARY_DIR}/keep_subnormals.h")
endblock()
