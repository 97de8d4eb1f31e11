# XNNPACK's own CMake refuses Emscripten, so its sources are listed here. Provides pthreadpool and
# two builds, XNNPACK (plain SIMD) and XNNPACK_relaxed, which share most of their microkernels.

set(xnn "${PTEC_XNNPACK_SOURCE}")

add_library(pthreadpool STATIC
  "${PTEC_PTHREADPOOL_SOURCE}/src/portable-api.c"
  "${PTEC_PTHREADPOOL_SOURCE}/src/memory.c"
  "${PTEC_PTHREADPOOL_SOURCE}/src/pthreads.c")
target_include_directories(pthreadpool SYSTEM PUBLIC "${PTEC_PTHREADPOOL_SOURCE}/include" "${PTEC_FXDIV_SOURCE}/include")
target_compile_options(pthreadpool PRIVATE -w)
# Its threads are the workers of wasm/core/system.cpp.
target_compile_definitions(pthreadpool PRIVATE pthread_create=ptecCreateThread pthread_join=ptecJoinThread
  emscripten_futex_wait=ptecFutexWait emscripten_futex_wake=ptecFutexWake)

foreach(family scalar wasm wasmsimd wasmrelaxedsimd)
  include("${xnn}/cmake/gen/${family}_microkernels.cmake")
endforeach()
set(common_kernels ${PROD_SCALAR_MICROKERNEL_SRCS} ${PROD_WASM_MICROKERNEL_SRCS} ${PROD_WASMSIMD_MICROKERNEL_SRCS})
set(relaxed_kernels ${PROD_WASMRELAXEDSIMD_MICROKERNEL_SRCS})
list(TRANSFORM common_kernels PREPEND "${xnn}/")
list(TRANSFORM relaxed_kernels PREPEND "${xnn}/")
file(GLOB common_sources "${xnn}/src/tables/*.c" "${xnn}/src/enums/*.c" "${xnn}/src/reference/*.cc")
file(GLOB core_sources "${xnn}/src/*.c" "${xnn}/src/operators/*.c" "${xnn}/src/subgraph/*.c" "${xnn}/src/configs/*.c")

# XNNPACK keys its on-disk weight caches on this; ptec keeps none.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/xnnpack_identifier.c" CONTENT [[
#include <stdbool.h>
#include <stddef.h>
size_t xnn_experimental_get_build_identifier_size(void) { return 0; }
const void* xnn_experimental_get_build_identifier_data(void) { return ""; }
bool xnn_experimental_check_build_identifier(const void* data, size_t size) { return size == 0; }
]])

function(ptec_add_xnnpack name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} SYSTEM PUBLIC "${xnn}/include" PRIVATE "${xnn}/src")
  target_compile_definitions(${name} PRIVATE XNN_ENABLE_CPUINFO=0 XNN_LOG_LEVEL=0 XNN_ENABLE_MEMOPT=1
    XNN_ENABLE_SPARSE=0 XNN_ENABLE_GEMM_M_SPECIALIZATION=1 XNN_ENABLE_DWCONV_MULTIPASS=0)
  target_compile_options(${name} PRIVATE -w -O2 -fno-math-errno -include math.h)
  target_link_libraries(${name} PUBLIC pthreadpool)
endfunction()

ptec_add_xnnpack(XNNPACK_common ${common_kernels} ${common_sources} "${PROJECT_BINARY_DIR}/xnnpack_identifier.c")
ptec_add_xnnpack(XNNPACK ${core_sources})
ptec_add_xnnpack(XNNPACK_relaxed ${core_sources} ${relaxed_kernels})
target_compile_options(XNNPACK_relaxed PRIVATE -mrelaxed-simd)
target_link_libraries(XNNPACK PUBLIC XNNPACK_common)
target_link_libraries(XNNPACK_relaxed PUBLIC XNNPACK_common)
