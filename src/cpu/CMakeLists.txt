file(GLOB sources CONFIGURE_DEPENDS *.cpp patterns/*.cpp steps/*.cpp)
ptec_layer(cpu HOT SOURCES ${sources} USES ptec_runtime)
target_compile_options(ptec_cpu PRIVATE $<$<CONFIG:Release>:-O2>)

# Compiles the vector kernels for one instruction set, as the table `symbol`.
function(ptec_vector_kernels name symbol)
  ptec_layer(${name} HOT SOURCES kernels/kernels.cpp)
  target_compile_definitions(ptec_${name} PRIVATE PTEC_KERNELS=${symbol})
  target_compile_options(ptec_${name} PRIVATE ${ARGN})
  if(NOT EMSCRIPTEN)
    target_link_libraries(ptec_cpu INTERFACE ptec_${name})
  endif()
endfunction()

if(EMSCRIPTEN)
  # A WebAssembly module links only one of these, because a browser refuses a module with instructions that it lacks.
  ptec_vector_kernels(simd kBaselineKernels)
  ptec_vector_kernels(relaxed_simd kBaselineKernels -mrelaxed-simd)
else()
  # These never fold constants, so they may fuse multiplies with adds. In WebAssembly only `madd` does:
  # clang 21 contracts a * b + c to a relaxed_madd with its operands in the wrong order.
  set_source_files_properties(kernels/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
  ptec_vector_kernels(baseline kBaselineKernels)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ptec_vector_kernels(avx2 kAvx2Kernels -mavx2 -mfma)
    ptec_vector_kernels(avx512 kAvx512Kernels -mavx512f -mfma -mprefer-vector-width=512)
  endif()
endif()
