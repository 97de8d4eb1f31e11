ptec_layer(xnnpack_delegate FOLDER . USES ptec_cpu)
if(EMSCRIPTEN)
  # Each WebAssembly module chooses its instruction set by linking XNNPACK or XNNPACK_relaxed, and the CPU
  # engine's kernels follow.
  target_link_libraries(XNNPACK INTERFACE ptec_simd)
  target_link_libraries(XNNPACK_relaxed INTERFACE ptec_relaxed_simd)
  target_include_directories(ptec_xnnpack_delegate SYSTEM PRIVATE "${PTEC_XNNPACK_SOURCE}/include")
else()
  target_link_libraries(ptec_xnnpack_delegate PUBLIC XNNPACK)
endif()
