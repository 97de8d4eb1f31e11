# What the native and the WebAssembly builds of XNNPACK share. Its own CMake refuses Emscripten, and compiles a
# thousand files one by one, most of the time going to their headers. Here they are compiled in batches:
#   XNNPACK_core   the operators, the graph and the packing of weights
#   the configs    tables that pick kernels for the processor at run time
#   the kernels    one batch for each instruction set, with only the kernels that the configs name

include("${CMAKE_CURRENT_LIST_DIR}/XnnpackBatch.cmake")

set(xnnpack_src "${PTEC_XNNPACK_SOURCE}/src")
set(xnnpack_batches "${PROJECT_BINARY_DIR}/xnnpack")

set(spin_header "${CMAKE_CURRENT_LIST_DIR}/pthreadpool_spin.h")
target_compile_options(pthreadpool PRIVATE "-I${PTEC_PTHREADPOOL_SOURCE}/src" "-include${spin_header}")

# A switch that is not named is off.
add_library(XNNPACK_options INTERFACE)
target_compile_definitions(XNNPACK_options INTERFACE
  XNN_LOG_LEVEL=0 XNN_ENABLE_MEMOPT=1 XNN_ENABLE_GEMM_M_SPECIALIZATION=1 XNN_ENABLE_SPARSE=0 _GNU_SOURCE)
target_include_directories(XNNPACK_options INTERFACE "${xnnpack_src}" "${PTEC_FXDIV_SOURCE}/include")
target_compile_options(XNNPACK_options INTERFACE -w -O2 -fno-math-errno -ffunction-sections -fdata-sections)

# ptec_xnnpack_library(NAME STATIC|OBJECT [sources...])
function(ptec_xnnpack_library name type)
  add_library(${name} ${type} ${ARGN})
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 14 CXX_EXTENSIONS OFF
    EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
  target_include_directories(${name} SYSTEM PUBLIC "${PTEC_XNNPACK_SOURCE}/include")
  target_link_libraries(${name} PUBLIC pthreadpool PRIVATE XNNPACK_options)
endfunction()

# ptec_xnnpack_kernels(TARGET INSTRUCTION_SET [flags...])
# Adds to `target` the kernels of one instruction set that the object libraries in the list `xnnpack_callers` name.
function(ptec_xnnpack_kernels target instruction_set)
  set(batch "${xnnpack_batches}/${instruction_set}.c")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/XnnpackSelect.cmake")
  list(TRANSFORM xnnpack_callers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_custom_command(OUTPUT "${batch}"
    COMMAND "${CMAKE_COMMAND}" "-DBATCH=${batch}" "-DINSTRUCTION_SET=${instruction_set}" "-DCALLERS=${objects}"
      "-DSOURCE=${PTEC_XNNPACK_SOURCE}" "-DNM=${CMAKE_NM}" -P "${script}"
    DEPENDS ${xnnpack_callers} ${objects} "${script}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/XnnpackBatch.cmake"
    COMMENT "Selecting XNNPACK's ${instruction_set} kernels"
    VERBATIM)
  target_sources(${target} PRIVATE "${batch}")
  set_source_files_properties("${batch}" PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

block()
  file(GLOB setup "${xnnpack_src}/*.c" "${xnnpack_src}/enums/*.c" "${xnnpack_src}/subgraph/*.c")
  file(GLOB operators "${xnnpack_src}/operators/*.c")
  file(GLOB configs "${xnnpack_src}/configs/*.c")
  file(GLOB tables "${xnnpack_src}/tables/*.c")

  # The delegate never asks for these operators. Asking for one is a link error.
  set(unused channel-shuffle depth-to-space even-split fully-connected-sparse im2col rope scaled-dot-product-attention
    space-to-depth unpooling cmul-config unpool-config zip-config)
  # Only sparse inference, which is off, works with channels first. The operators refer to its configs all the same,
  # so xnnpack_left_out.c stands in for them.
  set(channels_first conv-hwc2chw dwconv2d-chw ibilinear-chw spmm)
  string(JOIN "|" left_out ${unused} ${channels_first})
  foreach(part setup operators configs)
    list(FILTER ${part} EXCLUDE REGEX "/(${left_out})[^/]*$")
  endforeach()

  # These loop over a tensor's tiles, pixels or channels. The rest runs once for a node, and is compiled for size.
  set(loops indirection.c microparams-init.c operator-run.c)
  list(TRANSFORM loops PREPEND "${xnnpack_src}/")
  list(REMOVE_ITEM setup ${loops})

  # XNNPACK always asks pthreadpool to flush subnormal numbers to zero, which PyTorch does not do.
  set(keep_subnormals [[
#include <pthreadpool.h>
#undef PTHREADPOOL_FLAG_DISABLE_DENORMALS
#define PTHREADPOOL_FLAG_DISABLE_DENORMALS 0
]])

  ptec_write_batch("${xnnpack_batches}/setup.c" SOURCES ${setup})
  ptec_write_batch("${xnnpack_batches}/operators.c" SOURCES ${operators})
  ptec_write_batch("${xnnpack_batches}/loops.c" PRELUDE "${keep_subnormals}" SOURCES ${loops} ${tables})
  ptec_write_batch("${xnnpack_batches}/configs.c" SOURCES ${configs})
endblock()

set_source_files_properties("${xnnpack_batches}/setup.c" "${xnnpack_batches}/operators.c" "${xnnpack_batches}/configs.c"
  PROPERTIES COMPILE_OPTIONS -Os)
ptec_xnnpack_library(XNNPACK_core OBJECT "${xnnpack_batches}/setup.c" "${xnnpack_batches}/operators.c"
  "${xnnpack_batches}/loops.c" "${xnnpack_src}/reference/packing.cc" "${CMAKE_CURRENT_LIST_DIR}/xnnpack_left_out.c")

# Plain loops, for the element-wise operators and types that have no kernel.
ptec_xnnpack_library(XNNPACK_reference OBJECT
  "${xnnpack_src}/reference/unary-elementwise.cc" "${xnnpack_src}/reference/binary-elementwise.cc")
