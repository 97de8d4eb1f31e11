cmake_minimum_required(VERSION 3.25)
project(ptec_examples LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
enable_testing()

# A parent project may have fetched ptec already.
if(NOT TARGET ptec::compiler)
  find_package(ptec 0.1 REQUIRED OPTIONAL_COMPONENTS libtorch)
endif()

add_executable(run_program run_program.cpp)
target_link_libraries(run_program PRIVATE ptec::runtime)

foreach(name trace_model write_pass write_backend)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ptec::compiler)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# trace_model writes the program that run_program runs.
add_test(NAME run_program COMMAND run_program traced.pte traced_input.npy)
set_tests_properties(run_program PROPERTIES DEPENDS trace_model PASS_REGULAR_EXPRESSION "float32\\[2, 2\\]: 5 0 11 0")

if(TARGET ptec::libtorch)
  add_executable(capture_module capture_module.cpp)
  target_link_libraries(capture_module PRIVATE ptec::libtorch)
  add_test(NAME capture_module COMMAND capture_module)
endif()
