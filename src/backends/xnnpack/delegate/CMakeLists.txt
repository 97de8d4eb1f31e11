ptec_layer(xnnpack_delegate FOLDER . USES ptec_cpu)
if(EMSCRIPTEN)
  # Each WebAssembly module chooses its instruction set by linking XNNPACK or XNNPACK_relaxed.
  target_include_directories(ptec_xnnpack_delegate SYSTEM PRIVATE "${PTEC_XNNPACK_SOURCE}/include")
else()
  target_link_libraries(ptec_xnnpack_delegate PUBLIC XNNPACK)
endif()
