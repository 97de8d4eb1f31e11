# Third-party code. Header-only libraries come from the toolchain and serve both targets;
# the rest is compiled from source folders that tools/fetch-sources fills, or that you name.

if(DEFINED ENV{PTEC_CACHE})
  set(cache "$ENV{PTEC_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(cache "$ENV{XDG_CACHE_HOME}/ptec")
else()
  set(cache "$ENV{HOME}/.cache/ptec")
endif()

foreach(name xnnpack pthreadpool fxdiv cpuinfo libdeflate yyjson musl)
  string(TOUPPER "PTEC_${name}_SOURCE" variable)
  set(${variable} "${cache}/sources/${name}" CACHE PATH "Source folder of ${name}")
  if(NOT IS_DIRECTORY "${${variable}}" AND ${variable} STREQUAL "${cache}/sources/${name}")
    execute_process(COMMAND "${PROJECT_SOURCE_DIR}/tools/fetch-sources")
  endif()
  if(NOT IS_DIRECTORY "${${variable}}")
    message(FATAL_ERROR "The source of ${name} is missing. Pass -D${variable}=FOLDER (see docs/building.md).")
  endif()
endforeach()

find_program(PTEC_FLATC flatc REQUIRED NO_CMAKE_FIND_ROOT_PATH)
cmake_path(GET PTEC_FLATC PARENT_PATH toolchain_bin)

# Links one library's headers into the build tree, because putting a whole host include folder
# on the path would leak native headers into the WebAssembly build.
function(ptec_use_headers entry)
  string(MAKE_C_IDENTIFIER "PTEC_${entry}_INCLUDE" variable)
  string(TOUPPER ${variable} variable)
  find_path(${variable} ${entry} HINTS "${toolchain_bin}/../include" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  string(REGEX REPLACE "/.*" "" top ${entry})
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/third_party")
  file(CREATE_LINK "${${variable}}/${top}" "${PROJECT_BINARY_DIR}/third_party/${top}" SYMBOLIC)
endfunction()

ptec_use_headers(flatbuffers/flatbuffers.h)
ptec_use_headers(fmt/base.h)
ptec_use_headers(xxhash.h)
add_library(ptec_headers INTERFACE)
target_include_directories(ptec_headers SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/third_party")

add_library(ptec_yyjson STATIC "${PTEC_YYJSON_SOURCE}/src/yyjson.c")
target_include_directories(ptec_yyjson SYSTEM PUBLIC "${PTEC_YYJSON_SOURCE}/src")
target_compile_definitions(ptec_yyjson PUBLIC YYJSON_DISABLE_UTILS YYJSON_DISABLE_WRITER)

set(deflate_sources crc32.c deflate_decompress.c utils.c arm/cpu_features.c x86/cpu_features.c)
list(TRANSFORM deflate_sources PREPEND "${PTEC_LIBDEFLATE_SOURCE}/lib/")
add_library(ptec_deflate STATIC ${deflate_sources})
target_include_directories(ptec_deflate SYSTEM PUBLIC "${PTEC_LIBDEFLATE_SOURCE}")

include("${CMAKE_CURRENT_LIST_DIR}/Libm.cmake")
if(EMSCRIPTEN)
  include("${CMAKE_CURRENT_LIST_DIR}/XnnpackWasm.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/XnnpackNative.cmake")
endif()
