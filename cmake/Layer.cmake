# Settings for ptec's own code.

# Each target is compiled as one file, so that headers are parsed and templates are instantiated once. That is several
# times quicker, and means that file-local names must be unique within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(ptec_options INTERFACE)
target_include_directories(ptec_options INTERFACE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_include_directories(ptec_options SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(ptec_options INTERFACE ptec_headers)
target_compile_options(ptec_options INTERFACE
  # Fused multiply-adds would make folded constants differ between hosts.
  -ffp-contract=off
  # Integer tensors wrap around, as in PyTorch.
  -fwrapv
  -pthread -fno-math-errno -fno-trapping-math -fno-strict-aliasing -ffunction-sections -fdata-sections
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)

# Code that touches no elements at run time is compiled for size, which also halves its build time.
set(ptec_small_code $<$<CONFIG:Release>:$<IF:$<BOOL:${EMSCRIPTEN}>,-Oz,-Os>>)

# The headers that nearly all such code reads, parsed once.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
add_library(ptec_precompiled OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(ptec_precompiled PRIVATE ptec_options)
target_compile_options(ptec_precompiled PRIVATE ${ptec_small_code})
target_precompile_headers(ptec_precompiled PRIVATE
  <algorithm> <cmath> <functional> <map> <numeric> <ranges> <set> <unordered_set> [["ptec/ops/kernel.h"]])

function(ptec_compile_for_size target)
  target_compile_options(${target} PRIVATE ${ptec_small_code})
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS) # Or CMake warns for every file.
    target_precompile_headers(${target} REUSE_FROM ptec_precompiled)
  endif()
endfunction()

# For HOT layers outside the CPU engine. Browsers download them, so there their loops are vectorized but not unrolled,
# and only small functions are inlined.
function(ptec_limit_growth target)
  if(EMSCRIPTEN)
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O2;-fno-unroll-loops;-mllvm=-inline-threshold=100>")
  endif()
endfunction()

# ptec_layer(NAME [HOT] [FOLDER path] [SOURCES files...] USES targets...)
# One static library, ptec_NAME, from every source file in a folder. HOT layers touch elements at run time, and are
# compiled for speed.
function(ptec_layer name)
  cmake_parse_arguments(layer "HOT" "FOLDER" "SOURCES;USES" ${ARGN})
  if(NOT layer_FOLDER)
    set(layer_FOLDER ${name})
  endif()
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS "${layer_FOLDER}/*.cpp")
  endif()
  add_library(ptec_${name} STATIC ${layer_SOURCES})
  target_link_libraries(ptec_${name} PUBLIC ptec_options ${layer_USES})
  if(NOT layer_HOT)
    ptec_compile_for_size(ptec_${name})
  endif()
endfunction()
