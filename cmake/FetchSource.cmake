# Fetches a library's source into the cache: from its upstream address, or else from Debian.
#
# The two origins pack the same files differently, so the pin is a hash of the files and not of an archive.
# Only the files that were hashed are kept, in a folder named after the hash.

set(ptec_debian_suite trixie)

if(DEFINED ENV{PTEC_CACHE})
  set(ptec_sources_folder "$ENV{PTEC_CACHE}/sources")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(ptec_sources_folder "$ENV{XDG_CACHE_HOME}/ptec/sources")
else()
  set(ptec_sources_folder "$ENV{HOME}/.cache/ptec/sources")
endif()
get_filename_component(ptec_sources_folder "${ptec_sources_folder}" ABSOLUTE)

# ptec_declare_source(NAME ...)
#   UPSTREAM       the address of a tar archive
#   DEBIAN         the source package that has the same version in ptec_debian_suite
#   DEBIAN_FOLDER  where the library is in that package, if it is only a part of it
#   LICENSE        the file that has its license
#   PATHS          the other files and folders that ptec uses
#   HASH           of LICENSE and PATHS; when it is wrong, the error gives the right one
function(ptec_declare_source name)
  cmake_parse_arguments(source "" "UPSTREAM;DEBIAN;DEBIAN_FOLDER;LICENSE;HASH" "PATHS" ${ARGN})
  list(APPEND source_PATHS ${source_LICENSE})
  foreach(field UPSTREAM DEBIAN DEBIAN_FOLDER LICENSE PATHS HASH)
    set(ptec_${name}_${field} "${source_${field}}" PARENT_SCOPE)
  endforeach()
  set(ptec_declared_sources ${ptec_declared_sources} ${name} PARENT_SCOPE)
endfunction()

# ptec_use_sources(NAME...): sets each PTEC_NAME_SOURCE to a folder, unless the user has named one.
function(ptec_use_sources)
  foreach(name IN LISTS ARGN)
    string(TOUPPER "PTEC_${name}_SOURCE" variable)
    set(${variable} "" CACHE PATH "A source folder of ${name}, to use in place of the pinned one")
    set(folder "${${variable}}")
    if(folder STREQUAL "")
      string(SUBSTRING "${ptec_${name}_HASH}" 0 12 short_hash)
      set(folder "${ptec_sources_folder}/${name}-${short_hash}")
      ptec_fetch_source(${name} "${folder}")
    elseif(NOT IS_DIRECTORY "${folder}")
      message(FATAL_ERROR " ${variable} is ${folder}, which is not a folder. Set it to nothing to fetch ${name}.")
    endif()
    set(${variable} "${folder}" PARENT_SCOPE)
  endforeach()
endfunction()

function(ptec_fetch_source name folder)
  if(IS_DIRECTORY "${folder}")
    return()
  endif()
  # Builds that share the cache take turns, so the one before may just have fetched it.
  file(LOCK "${ptec_sources_folder}" DIRECTORY GUARD FUNCTION)
  if(IS_DIRECTORY "${folder}")
    return()
  endif()

  set(work "${ptec_sources_folder}/.work")
  foreach(origin upstream debian)
    file(REMOVE_RECURSE "${work}")
    file(MAKE_DIRECTORY "${work}")
    set(problem "")
    cmake_language(CALL ptec_download_from_${origin} ${name} "${work}/archive")
    if(NOT problem)
      ptec_unpack_source(${name} ${origin} "${work}/archive" "${work}/checked")
    endif()
    if(NOT problem)
      file(RENAME "${work}/checked" "${folder}")
      file(REMOVE_RECURSE "${work}")
      message(STATUS "Fetched ${name} (${origin})")
      return()
    endif()
    set(${origin}_problem "${problem}")
  endforeach()

  file(REMOVE_RECURSE "${work}")
  string(TOUPPER "PTEC_${name}_SOURCE" variable)
  # The leading space keeps CMake from wrapping the line.
  message(FATAL_ERROR " Cannot fetch ${name} from ${ptec_${name}_UPSTREAM} (${upstream_problem}) "
    "or from Debian (${debian_problem}). Set PTEC_UPSTREAM_MIRROR, or pass -D${variable}=FOLDER; see docs/building.md.")
endfunction()

# The three steps below report a failure by setting `problem` in their caller.

function(ptec_download_from_upstream name archive)
  set(address "${ptec_${name}_UPSTREAM}")
  set(mirror "$ENV{PTEC_UPSTREAM_MIRROR}")
  if(mirror)
    string(REGEX REPLACE "^https://" "" path "${address}")
    set(address "${mirror}/${path}")
  endif()
  if(NOT address MATCHES "^[a-z]+://[^/]*")
    file(COPY_FILE "${address}" "${archive}" RESULT failure)
    if(failure)
      set(problem "the mirror has no ${address}" PARENT_SCOPE)
    endif()
    return()
  endif()

  # Waiting once for a server that does not answer is enough.
  set(server "${CMAKE_MATCH_0}")
  set(curl_timed_out 28)
  get_property(silent_servers GLOBAL PROPERTY ptec_silent_servers)
  if(server IN_LIST silent_servers)
    set(problem "${server} does not answer" PARENT_SCOPE)
    return()
  endif()
  file(DOWNLOAD "${address}" "${archive}" STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 20 TIMEOUT 180)
  list(POP_FRONT status code reason)
  if(code EQUAL curl_timed_out)
    set_property(GLOBAL APPEND PROPERTY ptec_silent_servers "${server}")
  endif()
  if(NOT code EQUAL 0)
    string(REPLACE "\"" "" reason "${reason}")
    set(problem "${server}: ${reason}" PARENT_SCOPE)
  endif()
endfunction()

function(ptec_download_from_debian name archive)
  find_program(ptec_apt_get apt-get NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ptec_apt_get)
    set(problem "that needs apt-get" PARENT_SCOPE)
    return()
  endif()

  set(mirror "$ENV{PTEC_DEBIAN_MIRROR}")
  if(NOT mirror)
    # --no-release-info also answers where `apt-get update` has never run.
    execute_process(COMMAND "${ptec_apt_get}" indextargets --no-release-info --format "$(REPO_URI)" "Component: main"
      OUTPUT_VARIABLE repositories ERROR_QUIET)
    set(mirror https://deb.debian.org/debian)
    if(repositories MATCHES "([^\n]+/debian)/?\n")
      set(mirror "${CMAKE_MATCH_1}")
    endif()
  endif()

  # apt works on lists and a cache of its own, so this needs no root and changes nothing on the system.
  set(state "${ptec_sources_folder}/.apt")
  set(apt "${ptec_apt_get}" -qq -oAcquire::Retries=1 "-oDir::State::Lists=${state}/lists" "-oDir::Cache=${state}/cache"
    "-oDir::Etc::SourceList=${state}/sources.list" "-oDir::Etc::SourceParts=${state}/parts")
  get_property(has_index GLOBAL PROPERTY ptec_has_debian_index)
  if(NOT has_index)
    file(MAKE_DIRECTORY "${state}/lists/partial" "${state}/cache" "${state}/parts")
    # The hash is what we trust, so the suite's signing key is not needed.
    file(WRITE "${state}/sources.list" "deb-src [trusted=yes] ${mirror} ${ptec_debian_suite} main\n")
    execute_process(COMMAND ${apt} update OUTPUT_QUIET ERROR_QUIET)
    set_property(GLOBAL PROPERTY ptec_has_debian_index ON)
  endif()

  set(package ${ptec_${name}_DEBIAN})
  cmake_path(GET archive PARENT_PATH downloads)
  execute_process(COMMAND ${apt} source --download-only --only-source --tar-only ${package}
    WORKING_DIRECTORY "${downloads}" RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  file(GLOB tarball "${downloads}/${package}_*.orig.tar.?z")
  if(failure OR NOT tarball)
    set(problem "apt-get got no source of ${package} from ${mirror}" PARENT_SCOPE)
    return()
  endif()
  file(RENAME "${tarball}" "${archive}")
endfunction()

# Moves the declared paths from `archive` into `folder`, and checks them.
function(ptec_unpack_source name origin archive folder)
  set(root "${archive}.unpacked")
  file(MAKE_DIRECTORY "${root}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E tar xf "${archive}"
    WORKING_DIRECTORY "${root}" RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  if(failure)
    set(problem "the archive is damaged" PARENT_SCOPE)
    return()
  endif()
  # Most archives have everything in one top folder.
  file(GLOB entries "${root}/*")
  list(LENGTH entries count)
  if(count EQUAL 1)
    set(root "${entries}")
  endif()
  if(origin STREQUAL debian AND ptec_${name}_DEBIAN_FOLDER)
    string(APPEND root "/${ptec_${name}_DEBIAN_FOLDER}")
  endif()

  foreach(path IN LISTS ptec_${name}_PATHS)
    if(NOT EXISTS "${root}/${path}")
      set(problem "the archive has no ${path}" PARENT_SCOPE)
      return()
    endif()
    cmake_path(GET path PARENT_PATH parent)
    file(MAKE_DIRECTORY "${folder}/${parent}")
    file(RENAME "${root}/${path}" "${folder}/${path}")
  endforeach()

  ptec_hash_folder("${folder}" hash)
  if(NOT hash STREQUAL ptec_${name}_HASH)
    set(problem "its files have the hash ${hash}, not the pinned one" PARENT_SCOPE)
  endif()
endfunction()

function(ptec_hash_folder folder result)
  file(GLOB_RECURSE paths RELATIVE "${folder}" "${folder}/*")
  list(SORT paths)
  set(hash "")
  foreach(path IN LISTS paths)
    file(SHA256 "${folder}/${path}" contents)
    string(SHA256 hash "${hash} ${path} ${contents}")
  endforeach()
  set(${result} ${hash} PARENT_SCOPE)
endfunction()
