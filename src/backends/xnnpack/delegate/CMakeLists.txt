file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ptec_layer(xnnpack_delegate SOURCES ${sources} USES ptec_runtime)
file(GLOB hot_sources CONFIGURE_DEPENDS *_step.cpp matrix.cpp winograd_limits.cpp)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>
  SKIP_PRECOMPILE_HEADERS ON)

# Compiles the vector kernels for one instruction set, as the table `symbol`, for whatever links `user`.
function(ptec_vector_kernels name symbol user)
  ptec_layer(${name} HOT SOURCES vector/kernels.cpp)
  target_compile_definitions(ptec_${name} PRIVATE PTEC_KERNELS=${symbol})
  target_compile_options(ptec_${name} PRIVATE ${ARGN})
  target_link_libraries(${user} INTERFACE ptec_${name})
endfunction()

if(EMSCRIPTEN)
  # Each WebAssembly module chooses its instruction set by linking XNNPACK or XNNPACK_relaxed.
  target_include_directories(ptec_xnnpack_delegate SYSTEM PRIVATE "${PTEC_XNNPACK_SOURCE}/include")
  ptec_vector_kernels(simd kBaselineKernels XNNPACK)
  ptec_vector_kernels(relaxed_simd kBaselineKernels XNNPACK_relaxed -mrelaxed-simd)
else()
  # These never fold constants, so they may fuse multiplies with adds. In WebAssembly only `madd` does:
  # clang 21 contracts a * b + c to a relaxed_madd with its operands in the wrong order.
  set_source_files_properties(vector/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
  target_link_libraries(ptec_xnnpack_delegate PUBLIC XNNPACK)
  ptec_vector_kernels(baseline kBaselineKernels ptec_xnnpack_delegate)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ptec_vector_kernels(avx2 kAvx2Kernels ptec_xnnpack_delegate -mavx2 -mfma)
    ptec_vector_kernels(avx512 kAvx512Kernels ptec_xnnpack_delegate -mavx512f -mfma -mprefer-vector-width=512)
  endif()
endif()
