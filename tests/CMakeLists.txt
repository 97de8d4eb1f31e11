ptec_use_sources(doctest)
include_directories(SYSTEM "${PTEC_DOCTEST_SOURCE}")
# With Clang this version includes <ciso646>, of which newer C++ libraries warn.
add_compile_options(-Wno-cpp)

add_subdirectory(fuzz)
add_subdirectory(nnapi_host)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(ptec_testing OBJECT ${sources})
target_include_directories(ptec_testing PUBLIC support)
target_link_libraries(ptec_testing PUBLIC ptec_native ptec_schemas)
target_compile_options(ptec_testing PUBLIC -O1)
target_compile_definitions(ptec_testing PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS PTEC_ROOT="${PROJECT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(ptec_tests ${sources})
# The integer kernels once more, in plain arithmetic and with the shapes that they have under AVX-512.
add_library(ptec_portable_kernels OBJECT ../src/cpu/kernels/integer_kernels.cpp)
target_link_libraries(ptec_portable_kernels PRIVATE ptec_options)
target_compile_definitions(ptec_portable_kernels PRIVATE PTEC_PORTABLE PTEC_KERNELS=kPortableIntegerKernels)
target_compile_options(ptec_portable_kernels PRIVATE -O1 -Wno-psabi)
target_link_libraries(ptec_tests PRIVATE ptec_testing ptec_fuzz_targets ptec_portable_kernels ptec::c)
add_dependencies(ptec_tests neuralnetworks)
set_source_files_properties(unit/nnapi_driver.cpp PROPERTIES COMPILE_DEFINITIONS PTEC_NNAPI_HOST="$<TARGET_FILE:neuralnetworks>")
add_test(NAME unit COMMAND ptec_tests)

add_executable(ptec_thread_tests threads/main.cpp)
target_link_libraries(ptec_thread_tests PRIVATE ptec_session ptec_files)
target_compile_definitions(ptec_thread_tests PRIVATE PTEC_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_test(NAME threads COMMAND ptec_thread_tests)

set(PTEC_CUDA_TOOLKIT "" CACHE PATH "A conda environment with NVRTC and NVIDIA's headers, to test generated kernels")
if(PTEC_CUDA_TOOLKIT)
  add_subdirectory(cuda_host)
  add_subdirectory(codegen)
endif()

add_executable(generate ../examples/language-model/generate.cpp)
target_link_libraries(generate PRIVATE ptec::runtime ptec_native)

add_executable(bare_xnnpack EXCLUDE_FROM_ALL
  ../tools/benchmarks/bare_xnnpack.cpp "${PTEC_XNNPACK_SOURCE}/bench/models/qs8-mobilenet-v2.cc")
target_link_libraries(bare_xnnpack PRIVATE XNNPACK pthreadpool ptec_native)

set_target_properties(ptec_tests ptec_thread_tests generate bare_xnnpack PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
