# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
ptec_layer(runtime USES ptec_ops ptec_schemas)
add_subdirectory(backends/xnnpack/delegate)
add_subdirectory(backends/nnapi/delegate)
ptec_layer(session SOURCES api/describe.cpp api/json_parts.cpp api/profile.cpp api/session.cpp api/timing.cpp
  USES ptec_xnnpack_delegate ptec_nnapi_delegate)

ptec_layer(ir USES ptec_ops)
ptec_layer(compose USES ptec_ir)
ptec_layer(capture USES ptec_ir)
ptec_layer(passes USES ptec_ir)
ptec_layer(quantize HOT USES ptec_passes)
ptec_layer(save USES ptec_capture ptec_passes)
ptec_layer(partition USES ptec_ir)
add_subdirectory(backends/xnnpack/target)
add_subdirectory(backends/nnapi/target)
ptec_layer(emit USES ptec_partition ptec_runtime)
ptec_layer(compiler SOURCES api/compare.cpp api/convert.cpp api/describe_model.cpp
  api/load_model.cpp api/recorded.cpp api/verify.cpp
  USES ptec_compose ptec_save ptec_quantize ptec_xnnpack_target ptec_nnapi_target ptec_emit ptec_session)

ptec_layer(cli USES ptec_compiler)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
