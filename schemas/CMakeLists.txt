# Linking ptec_schemas provides <schemas/NAME_generated.h>.

if(CMAKE_CROSSCOMPILING)
  # With no toolchain file, this finds the compiler in $CXX or on PATH.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generator")
  set(flatc "${folder}/ptec_flatc${CMAKE_HOST_EXECUTABLE_SUFFIX}")
  add_custom_command(OUTPUT "${flatc}" DEPENDS generator/CMakeLists.txt generator/main.cpp
    COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_SOURCE_DIR}/generator" -B "${folder}" --log-level=WARNING
      -G "${CMAKE_GENERATOR}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
      "-DPTEC_FLATBUFFERS_SOURCE=${PTEC_FLATBUFFERS_SOURCE}"
    COMMAND "${CMAKE_COMMAND}" --build "${folder}"
    COMMENT "Building the schema compiler for this machine" VERBATIM)
else()
  add_subdirectory(generator)
  set(flatc ptec_flatc)
endif()

foreach(name program tensor_data xnnpack)
  set(header "${PROJECT_BINARY_DIR}/generated/schemas/${name}_generated.h")
  add_custom_command(OUTPUT "${header}" DEPENDS ${name}.fbs "${flatc}"
    COMMAND "${flatc}" "${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs" "${PROJECT_BINARY_DIR}/generated/schemas" VERBATIM)
  list(APPEND headers "${header}")
endforeach()

add_custom_target(ptec_schema_headers DEPENDS ${headers})
add_library(ptec_schemas INTERFACE)
add_dependencies(ptec_schemas ptec_schema_headers)
