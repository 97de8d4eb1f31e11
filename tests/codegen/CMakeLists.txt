# Apart from the unit tests, because these run compilers.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptec_codegen_tests ${sources})
target_link_libraries(ptec_codegen_tests PRIVATE ptec_testing ptec_plugins)
add_dependencies(ptec_codegen_tests cuda_host ptec_container)
set_target_properties(ptec_codegen_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin" BUILD_RPATH "${PROJECT_BINARY_DIR}/cuda-host")
add_test(NAME codegen COMMAND ptec_codegen_tests)
