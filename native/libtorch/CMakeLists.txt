# Capture with LibTorch: a library for C++ programs, and the plugin that `ptec` loads for TorchScript files.

find_path(PTEC_LIBTORCH_INCLUDE ATen/ATen.h PATHS "${PTEC_LIBTORCH}/include" NO_DEFAULT_PATH REQUIRED)
add_library(ptec_torch_libraries INTERFACE)
target_include_directories(ptec_torch_libraries SYSTEM INTERFACE
  "${PTEC_LIBTORCH_INCLUDE}" "${PTEC_LIBTORCH_INCLUDE}/torch/csrc/api/include")
foreach(name torch_cpu c10)
  find_library(PTEC_LIBTORCH_${name} ${name} PATHS "${PTEC_LIBTORCH}/lib" NO_DEFAULT_PATH REQUIRED)
  target_link_libraries(ptec_torch_libraries INTERFACE "${PTEC_LIBTORCH_${name}}")
endforeach()

# Only glue, and LibTorch's headers take several times as long to optimise as to parse.
add_library(ptec_recorder STATIC recorder.cpp)
target_link_libraries(ptec_recorder PUBLIC ptec_support ptec_torch_libraries)
add_library(ptec_torch MODULE plugin.cpp)
target_link_libraries(ptec_torch PRIVATE ptec_recorder)
target_compile_definitions(ptec_torch PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
foreach(target ptec_recorder ptec_torch)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
if(LINUX)
  target_link_options(ptec_torch PRIVATE LINKER:--gc-sections LINKER:--exclude-libs,ALL)
endif()
set_target_properties(ptec_torch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" INSTALL_RPATH_USE_LINK_PATH ON)
