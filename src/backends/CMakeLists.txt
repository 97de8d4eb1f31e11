# The backends that --backend takes. The first is the default.
#
# To add one, put its name in this list and make a folder of that name with two libraries:
#   target/     ptec_NAME_target, which defines `BackendDefinition NAMEDefinition()` (see definition.h)
#   delegate/   ptec_NAME_delegate, whose backend.h declares `Backend NAMEBackend()`; the runtime links only this
# Then run tools/write-options.
set(backends
  xnnpack
  portable
  nnapi
  cuda)

add_library(ptec_delegates INTERFACE)
add_library(ptec_targets INTERFACE)
foreach(generated delegate_includes delegate_calls definition_declarations definition_calls)
  set(${generated} "")
endforeach()
foreach(name IN LISTS backends)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}/delegate")
    add_subdirectory(${name}/delegate)
    target_link_libraries(ptec_delegates INTERFACE ptec_${name}_delegate)
    string(APPEND delegate_includes "#include \"backends/${name}/delegate/backend.h\"\n")
    string(APPEND delegate_calls "${name}Backend(), ")
  endif()
  add_subdirectory(${name}/target)
  target_link_libraries(ptec_targets INTERFACE ptec_${name}_target)
  string(APPEND definition_declarations "BackendDefinition ${name}Definition();\n")
  string(APPEND definition_calls "${name}Definition(), ")
endforeach()
configure_file(delegate_list.h.in "${PROJECT_BINARY_DIR}/generated/backends/delegate_list.h")
configure_file(definition_list.h.in "${PROJECT_BINARY_DIR}/generated/backends/definition_list.h")

# Not in the list: it writes an archive instead of a .pte, and its delegate needs the library in that archive.
add_subdirectory(aot/delegate)
add_subdirectory(aot/target)
