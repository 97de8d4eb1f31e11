ptec_layer(drivers USES ptec_support ${CMAKE_DL_LIBS})
ptec_layer(files SOURCES files.cpp USES ptec_support)
ptec_layer(native SOURCES aot/compiler.cpp native_host.cpp torchscript.cpp USES ptec_cli ptec_files ${CMAKE_DL_LIBS})
target_include_directories(ptec_files PUBLIC .)
set_source_files_properties(torchscript.cpp PROPERTIES COMPILE_DEFINITIONS PTEC_VERSION="${PROJECT_VERSION}")
if(LINUX)
  # The binary then runs without the toolchain's libraries, and starts sooner.
  target_link_options(ptec_native INTERFACE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()

add_executable(ptec main.cpp)
target_link_libraries(ptec PRIVATE ptec_native)
set_target_properties(ptec PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  # Where its plugins are, both here and once installed.
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$<IF:$<BOOL:${APPLE}>,@loader_path,$ORIGIN>/../lib")

if(LINUX AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(aot)
  add_dependencies(ptec ptec_container)
endif()

set(PTEC_LIBTORCH "" CACHE PATH "A LibTorch folder, to capture C++ modules and TorchScript files")
if(PTEC_LIBTORCH)
  add_subdirectory(libtorch)
endif()
