ptec_layer(native SOURCES files.cpp native_host.cpp USES ptec_cli)
target_include_directories(ptec_native INTERFACE .)
if(LINUX)
  # The binary then runs without the toolchain's libraries, and starts sooner.
  target_link_options(ptec_native INTERFACE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()

add_executable(ptec main.cpp)
target_link_libraries(ptec PRIVATE ptec_native)
set_target_properties(ptec PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
