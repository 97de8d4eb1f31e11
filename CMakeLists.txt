cmake_minimum_required(VERSION 3.25)
project(ptec VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

if(EMSCRIPTEN)
  add_compile_options(-msimd128 -pthread -fwasm-exceptions)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_subdirectory(schemas)
add_subdirectory(src)
if(EMSCRIPTEN)
  add_subdirectory(wasm)
else()
  enable_testing()
  add_subdirectory(native)
  add_subdirectory(tests)
endif()
