# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
ptec_layer(runtime USES ptec_ops ptec_schemas)
add_subdirectory(backends/xnnpack/delegate)
ptec_layer(session SOURCES api/describe.cpp api/profile.cpp api/session.cpp USES ptec_xnnpack_delegate)

ptec_layer(cli USES ptec_session ptec_compose)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
ptec_layer(ir USES ptec_ops)
ptec_layer(compose USES ptec_ir)
