# The work of tools/fetch-sources: cmake [-DMIRROR=FOLDER] -P fetch-sources.cmake
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Sources.cmake")

ptec_use_sources(${ptec_declared_sources})
if(NOT MIRROR)
  return()
endif()

foreach(name IN LISTS ptec_declared_sources)
  string(REGEX REPLACE "^https://" "" path "${ptec_${name}_UPSTREAM}")
  get_filename_component(archive "${MIRROR}/${path}" ABSOLUTE)
  cmake_path(GET archive PARENT_PATH archive_folder)
  file(MAKE_DIRECTORY "${archive_folder}")

  string(TOUPPER "PTEC_${name}_SOURCE" variable)
  cmake_path(GET ${variable} FILENAME top_folder)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E tar czf "${archive}" "${top_folder}"
    WORKING_DIRECTORY "${ptec_sources_folder}" COMMAND_ERROR_IS_FATAL ANY)
  message(STATUS "Wrote ${archive}")
endforeach()
