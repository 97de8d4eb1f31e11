# Linking ptec_schemas provides <schemas/NAME_generated.h>.

foreach(name program tensor_data xnnpack)
  set(header "${PROJECT_BINARY_DIR}/generated/schemas/${name}_generated.h")
  add_custom_command(OUTPUT "${header}" DEPENDS ${name}.fbs
    COMMAND "${PTEC_FLATC}" --cpp --scoped-enums --no-warnings -o "${PROJECT_BINARY_DIR}/generated/schemas"
      "${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs")
  list(APPEND headers "${header}")
endforeach()

add_custom_target(ptec_schema_headers DEPENDS ${headers})
add_library(ptec_schemas INTERFACE)
add_dependencies(ptec_schemas ptec_schema_headers)
