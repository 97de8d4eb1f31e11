# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
ptec_layer(runtime USES ptec_ops ptec_schemas)
ptec_layer(plan FOLDER codegen/plan USES ptec_runtime)
add_subdirectory(backends/xnnpack/delegate)
add_subdirectory(backends/nnapi/delegate)
add_subdirectory(backends/cuda/delegate)
add_subdirectory(backends/aot/delegate)
ptec_layer(session SOURCES api/describe.cpp api/json_parts.cpp api/profile.cpp api/session.cpp
  api/stock_release.cpp api/timing.cpp
  USES ptec_xnnpack_delegate ptec_nnapi_delegate ptec_cuda_delegate)

ptec_layer(ir USES ptec_ops)
ptec_layer(compose USES ptec_ir)
ptec_layer(capture USES ptec_ir)
ptec_layer(passes USES ptec_ir)
ptec_layer(quantize HOT USES ptec_passes)
ptec_layer(save USES ptec_capture ptec_passes)
ptec_layer(partition USES ptec_ir)
ptec_layer(generate FOLDER codegen/generate USES ptec_partition ptec_plan)
add_subdirectory(backends/xnnpack/target)
add_subdirectory(backends/nnapi/target)
add_subdirectory(backends/cuda/target)
add_subdirectory(backends/aot/target)
ptec_layer(emit USES ptec_partition ptec_runtime)
ptec_layer(compiler SOURCES api/compare.cpp api/convert.cpp api/describe_model.cpp
  api/load_model.cpp api/package.cpp api/quantization_loss.cpp api/recorded.cpp
  api/verify.cpp api/verify_diagnosis.cpp api/verify_inputs.cpp api/verify_limits.cpp api/verify_model.cpp
  USES ptec_compose ptec_save ptec_quantize ptec_xnnpack_target ptec_nnapi_target ptec_cuda_target ptec_aot_target
  ptec_emit ptec_session)

ptec_layer(cli USES ptec_compiler)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
