# container.o: the runtime, its C++ library and AOTInductor's interface as one relocatable object. `--backend aot` links
# it with the generated kernels, so the user's compiler need not be the one that built ptec.
add_executable(ptec_container container.cpp torch_tensors.cpp)
target_link_libraries(ptec_container PRIVATE ptec_aot_delegate ptec_xnnpack_delegate ptec_files)
set(CMAKE_CXX_STANDARD_LIBRARIES -l:libstdc++.a)
target_compile_options(ptec_container PRIVATE -fPIC)
target_link_options(ptec_container PRIVATE -r -nostdlib)
set_target_properties(ptec_container PROPERTIES
  POSITION_INDEPENDENT_CODE OFF # Or an executable gets -fPIE.
  OUTPUT_NAME container.o RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/ptec")

# Before glibc 2.34 this is a library of its own, whose static form `-r` would take in. An empty one comes first.
file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/empty/libpthread.a" CONTENT "!<arch>\n")
target_link_directories(ptec_container PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/empty")
