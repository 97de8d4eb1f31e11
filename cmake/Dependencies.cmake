# Targets for third-party code, which Sources.cmake pins.

include("${CMAKE_CURRENT_LIST_DIR}/Sources.cmake")

# What ends up in the programs and libraries that we ship.
set(ptec_shipped_sources xnnpack pthreadpool fxdiv libdeflate yyjson musl pocketfft fmt xxhash flatbuffers)
if(NOT EMSCRIPTEN)
  list(APPEND ptec_shipped_sources cpuinfo)
endif()
ptec_use_sources(${ptec_shipped_sources})
include("${CMAKE_CURRENT_LIST_DIR}/Notices.cmake")

# Not SYSTEM folders, because conda's clang searches its environment before those, and it may hold other versions.
add_library(ptec_headers INTERFACE)
target_include_directories(ptec_headers INTERFACE
  "${PTEC_FLATBUFFERS_SOURCE}/include" "${PTEC_FMT_SOURCE}/include" "${PTEC_XXHASH_SOURCE}")

add_library(ptec_yyjson STATIC "${PTEC_YYJSON_SOURCE}/src/yyjson.c")
target_include_directories(ptec_yyjson SYSTEM PUBLIC "${PTEC_YYJSON_SOURCE}/src")
target_compile_definitions(ptec_yyjson PUBLIC YYJSON_DISABLE_UTILS YYJSON_DISABLE_WRITER)
if(EMSCRIPTEN)
  # It would inline its string and number readers into each of its loops, which browsers would download.
  target_compile_definitions(ptec_yyjson PRIVATE yyjson_inline=inline)
endif()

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
