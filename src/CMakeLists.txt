# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
ptec_layer(runtime USES ptec_ops ptec_schemas)
# With libc++, their <thread> brings in std::format, which the layer's other files would find beside ptec::format.
set_source_files_properties(runtime/background_checks.cpp runtime/checksums.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(cpu)
add_subdirectory(compiler)

add_subdirectory(backends/xnnpack/delegate)
add_subdirectory(backends/nnapi/delegate)
add_subdirectory(backends/cuda/delegate)
add_subdirectory(backends/aot/delegate)
add_subdirectory(backends/xnnpack/target)
add_subdirectory(backends/nnapi/target)
add_subdirectory(backends/cuda/target)
add_subdirectory(backends/aot/target)

ptec_layer(session USES ptec_xnnpack_delegate ptec_nnapi_delegate ptec_cuda_delegate)
ptec_layer(service USES ptec_decompose ptec_export ptec_quantize ptec_xnnpack_target ptec_nnapi_target ptec_cuda_target
  ptec_aot_target ptec_session)
ptec_layer(cli USES ptec_service ptec_aot_delegate)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
