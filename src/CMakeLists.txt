# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
ptec_layer(runtime USES ptec_ops ptec_schemas)
add_subdirectory(cpu)
add_subdirectory(compiler)
ptec_layer(option_rows FOLDER options USES ptec_support)
add_subdirectory(backends)

ptec_layer(session USES ptec_delegates ptec_option_rows)
ptec_layer(service USES ptec_decompose ptec_export ptec_quantize ptec_targets ptec_aot_target ptec_session)
ptec_layer(cli USES ptec_service ptec_aot_delegate)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
