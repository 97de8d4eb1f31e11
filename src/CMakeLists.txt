# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_limit_growth(ptec_support)
ptec_layer(ops HOT USES ptec_support)
ptec_limit_growth(ptec_ops)
# Each of these files holds a copy of pocketfft. The baseline is in WebAssembly too, so it is compiled for size.
set_source_files_properties(ops/fft/baseline.cpp ops/fft/avx2.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  INCLUDE_DIRECTORIES "${PTEC_POCKETFFT_SOURCE}")
set_source_files_properties(ops/fft/baseline.cpp PROPERTIES COMPILE_OPTIONS ${ptec_small_code})
if(NOT EMSCRIPTEN AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(ops/fft/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;$<$<CONFIG:Release>:-O2>")
endif()
ptec_layer(runtime USES ptec_ops ptec_schemas)
add_subdirectory(cpu)
add_subdirectory(compiler)
ptec_layer(option_rows FOLDER options USES ptec_support)
add_subdirectory(backends)

ptec_layer(session USES ptec_delegates ptec_option_rows)
add_subdirectory(llm)
ptec_layer(service USES ptec_checkpoint ptec_quantize ptec_targets ptec_aot_target ptec_generation)
ptec_layer(cli USES ptec_service ptec_aot_delegate)
target_compile_definitions(ptec_cli PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
