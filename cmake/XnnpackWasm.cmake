# Provides pthreadpool and two builds of XNNPACK for WebAssembly: XNNPACK, with plain SIMD, and XNNPACK_relaxed.
# They differ only in their configs and in the relaxed kernels, so everything else is compiled once.

add_library(pthreadpool STATIC
  "${PTEC_PTHREADPOOL_SOURCE}/src/portable-api.c"
  "${PTEC_PTHREADPOOL_SOURCE}/src/memory.c"
  "${PTEC_PTHREADPOOL_SOURCE}/src/pthreads.c")
target_include_directories(pthreadpool SYSTEM PUBLIC "${PTEC_PTHREADPOOL_SOURCE}/include" "${PTEC_FXDIV_SOURCE}/include")
target_compile_options(pthreadpool PRIVATE -w)
# Its threads are the workers of wasm/core/system.cpp.
target_compile_definitions(pthreadpool PRIVATE pthread_create=ptecCreateThread pthread_join=ptecJoinThread
  emscripten_futex_wait=ptecFutexWait emscripten_futex_wake=ptecFutexWake)

include("${CMAKE_CURRENT_LIST_DIR}/Xnnpack.cmake")
# Some of its WebAssembly code uses math.h without including it.
target_compile_options(XNNPACK_options INTERFACE -include math.h)

# Browsers download these loops, and seldom run them.
target_compile_options(XNNPACK_reference PRIVATE -fno-unroll-loops -fno-vectorize)
set_source_files_properties("${xnnpack_src}/reference/packing.cc" PROPERTIES COMPILE_OPTIONS -Oz)

ptec_xnnpack_library(XNNPACK_configs OBJECT "${xnnpack_batches}/configs.c")
ptec_xnnpack_library(XNNPACK_relaxed_configs OBJECT "${xnnpack_batches}/configs.c")
target_compile_options(XNNPACK_relaxed_configs PRIVATE -mrelaxed-simd)
set(xnnpack_callers XNNPACK_core XNNPACK_configs XNNPACK_relaxed_configs)

ptec_xnnpack_library(XNNPACK_kernels OBJECT)
foreach(instruction_set scalar wasm wasmsimd)
  ptec_xnnpack_kernels(XNNPACK_kernels ${instruction_set})
endforeach()

ptec_xnnpack_library(XNNPACK STATIC)
target_link_libraries(XNNPACK PRIVATE XNNPACK_core XNNPACK_reference XNNPACK_kernels XNNPACK_configs)

ptec_xnnpack_library(XNNPACK_relaxed STATIC)
ptec_xnnpack_kernels(XNNPACK_relaxed wasmrelaxedsimd -mrelaxed-simd)
target_link_libraries(XNNPACK_relaxed PRIVATE XNNPACK_core XNNPACK_reference XNNPACK_kernels XNNPACK_relaxed_configs)
