# A project of its own, so that a cross build can compile it for the machine that runs the build.
cmake_minimum_required(VERSION 3.25)
project(ptec_flatc LANGUAGES CXX)

set(sources code_generators.cpp idl_gen_cpp.cpp idl_parser.cpp util.cpp)
list(TRANSFORM sources PREPEND "${PTEC_FLATBUFFERS_SOURCE}/src/")
add_executable(ptec_flatc main.cpp ${sources})
target_include_directories(ptec_flatc PRIVATE "${PTEC_FLATBUFFERS_SOURCE}/include")
target_include_directories(ptec_flatc SYSTEM PRIVATE "${PTEC_FLATBUFFERS_SOURCE}/src")
target_compile_features(ptec_flatc PRIVATE cxx_std_20)
# It runs for milliseconds, so only the time to compile it counts.
target_compile_options(ptec_flatc PRIVATE -O0 -w)
set_target_properties(ptec_flatc PROPERTIES UNITY_BUILD ON)
