cmake_minimum_required(VERSION 3.25)

# npm can take the version from nowhere else, so everything takes it from there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS package.json)
file(READ package.json package_json)
string(JSON version GET "${package_json}" version)
project(ptec VERSION ${version} LANGUAGES C CXX)

if(MSVC)
  message(FATAL_ERROR "Microsoft's compiler cannot build ptec. `tools/build windows` builds it from Linux or WSL.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(EMSCRIPTEN)
  add_compile_options(-msimd128 -pthread -fwasm-exceptions)
else()
  # So that the runtime can be linked into a shared library, as Android apps do.
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)
include(cmake/Sanitizers.cmake)

add_subdirectory(schemas)
add_subdirectory(src)
if(EMSCRIPTEN)
  add_subdirectory(wasm)
else()
  add_subdirectory(native)
  include(cmake/Sdk.cmake)
  if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    include(cmake/Install.cmake)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
