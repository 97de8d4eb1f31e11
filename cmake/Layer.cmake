# Settings for ptec's own code.

add_library(ptec_options INTERFACE)
target_include_directories(ptec_options INTERFACE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(ptec_options SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(ptec_options INTERFACE ptec_headers)
target_compile_definitions(ptec_options INTERFACE FMT_USE_LOCALE=0)
target_compile_options(ptec_options INTERFACE
  # Fused multiply-adds would make folded constants differ between hosts.
  -ffp-contract=off
  # Integer tensors wrap around, as in PyTorch.
  -fwrapv
  -fno-math-errno -fno-trapping-math -fno-strict-aliasing -ffunction-sections -fdata-sections
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)

# ptec_layer(NAME [HOT] [FOLDER path] [SOURCES files...] USES targets...)
# One static library, ptec_NAME, from every source file in a folder. Only HOT layers touch elements at run
# time; the others are compiled for size, which also halves their build time.
function(ptec_layer name)
  cmake_parse_arguments(layer "HOT" "FOLDER" "SOURCES;USES" ${ARGN})
  if(NOT layer_FOLDER)
    set(layer_FOLDER ${name})
  endif()
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS "${layer_FOLDER}/*.cpp")
  endif()
  add_library(ptec_${name} STATIC ${layer_SOURCES})
  target_link_libraries(ptec_${name} PUBLIC ptec_options ${layer_USES})
  list(LENGTH layer_SOURCES count)
  if((EMSCRIPTEN OR PTEC_SANITIZE) AND count GREATER 3)
    # These are a third to a half of a file's compile time. The plain native build keeps ccache and clang-tidy instead.
    target_precompile_headers(ptec_${name} PRIVATE <algorithm> <bitset> <cmath> <deque> <functional> <map> <numeric>
      <set> <unordered_map> <variant> "${PROJECT_SOURCE_DIR}/src/support/type.h")
  endif()
  if(NOT layer_HOT)
    target_compile_options(ptec_${name} PRIVATE $<$<CONFIG:Release>:$<IF:$<BOOL:${EMSCRIPTEN}>,-Oz,-Os>>)
  endif()
endfunction()
