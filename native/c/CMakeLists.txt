# The shared library behind ptec/ptec.h. It exports nothing else, so it can share a process with another XNNPACK.
add_library(ptec_c SHARED api.cpp boundary.cpp types.cpp)
add_library(ptec::c ALIAS ptec_c)
target_link_libraries(ptec_c PRIVATE ptec_native)
target_include_directories(ptec_c INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(ptec_c PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
target_compile_options(ptec_c PRIVATE ${ptec_small_code})
set_target_properties(ptec_c PROPERTIES OUTPUT_NAME ptec SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# On Windows, PTEC_API is enough.
if(APPLE)
  target_link_options(ptec_c PRIVATE "LINKER:-exported_symbol,_ptec_*")
elseif(NOT WIN32)
  target_link_options(ptec_c PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()
