# `cmake --install` and `cpack`: a folder that works wherever it is moved, with `ptec`, the C library and the
# package for find_package.

include(CMakePackageConfigHelpers)

# Appends to the list `result` the static libraries that linking `target` pulls in. Exporting the targets instead
# would need install rules in XNNPACK's and its dependencies' own CMake files.
function(ptec_collect_archives target result)
  string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" target "${target}")
  if(NOT TARGET "${target}" OR target IN_LIST ${result})
    return()
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(imported ${target} IMPORTED)
  if(type STREQUAL STATIC_LIBRARY AND NOT imported)
    list(APPEND ${result} ${target})
  endif()
  get_target_property(dependencies ${target} INTERFACE_LINK_LIBRARIES)
  foreach(dependency IN LISTS dependencies)
    ptec_collect_archives("${dependency}" ${result})
  endforeach()
  return(PROPAGATE ${result})
endfunction()

foreach(part runtime compiler)
  set(archives "")
  get_target_property(libraries ptec_sdk_${part} PTEC_LIBRARIES)
  foreach(library IN LISTS libraries)
    ptec_collect_archives(${library} archives)
  endforeach()
  list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE_NAME:\\0>" OUTPUT_VARIABLE ${part}_archives)
endforeach()
# The compiler's include the runtime's.
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
install(FILES ${archives} DESTINATION lib/ptec)

# The component `binaries` is what works with any compiler, and so what a release has.
block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME binaries)
  install(TARGETS ptec ptec_c RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
  if(TARGET ptec_container)
    install(FILES $<TARGET_FILE:ptec_container> DESTINATION lib/ptec)
  endif()
  install(FILES include/ptec/ptec.h DESTINATION include/ptec)
  configure_file(cmake/ptec.pc.in ptec.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/ptec.pc" DESTINATION lib/pkgconfig)
  install(FILES LICENSE "${PROJECT_BINARY_DIR}/NOTICES.txt" DESTINATION share/doc/ptec)
endblock()

if(PTEC_LIBTORCH)
  install(TARGETS ptec_torch DESTINATION lib)
  install(TARGETS ptec_recorder DESTINATION lib/ptec)
endif()

install(DIRECTORY include/ptec/ DESTINATION include/ptec)
# The one header of {fmt} that ours include.
install(FILES "${PTEC_FMT_SOURCE}/include/fmt/core.h" DESTINATION include/ptec/third_party/fmt)

configure_file(cmake/ptecConfig.cmake package/ptecConfig.cmake COPYONLY)
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/package/ptecArchives.cmake"
  CONTENT "set(_ptec_runtime ${runtime_archives})\nset(_ptec_compiler ${compiler_archives})
set(_ptec_c $<IF:$<BOOL:${WIN32}>,bin,lib>/$<TARGET_FILE_NAME:ptec_c>)
set(_ptec_c_linker_file lib/$<TARGET_LINKER_FILE_NAME:ptec_c>)
set(_ptec_program bin/$<TARGET_FILE_NAME:ptec>)\n")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/ptecConfigVersion.cmake" COMPATIBILITY SameMinorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION lib/cmake/ptec)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "ptec-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
include(CPack)
