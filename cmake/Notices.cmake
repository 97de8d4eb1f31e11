# Writes NOTICES.txt in the build folder: the licenses of the third-party code in what this build makes.

block()
  set(notices "ptec includes code from the projects below, under these licenses. Its own license is in LICENSE.\n")
  string(REPEAT "=" 80 rule)

  function(ptec_add_notice title license_file)
    if(NOT EXISTS "${license_file}")
      message(WARNING "NOTICES.txt lacks the license of ${title}, because there is no ${license_file}.")
      return()
    endif()
    file(READ "${license_file}" license)
    set(notices "${notices}\n${rule}\n${title}\n${rule}\n\n${license}" PARENT_SCOPE)
  endfunction()

  foreach(name IN LISTS ptec_shipped_sources)
    string(TOUPPER "PTEC_${name}_SOURCE" folder)
    ptec_add_notice("${name} (${ptec_${name}_UPSTREAM})" "${${folder}}/${ptec_${name}_LICENSE}")
  endforeach()

  # A WebAssembly module carries its own C and C++ libraries.
  if(EMSCRIPTEN)
    ptec_add_notice("Emscripten" "${EMSCRIPTEN_ROOT_PATH}/LICENSE")
    ptec_add_notice("Emscripten's musl" "${EMSCRIPTEN_ROOT_PATH}/system/lib/libc/musl/COPYRIGHT")
    foreach(library compiler-rt libcxx libcxxabi libunwind)
      ptec_add_notice("LLVM's ${library}" "${EMSCRIPTEN_ROOT_PATH}/system/lib/${library}/LICENSE.TXT")
    endforeach()
  endif()

  # So does what Zig links.
  if(PTEC_ZIG_LIBRARIES)
    foreach(library libcxx libcxxabi libunwind)
      ptec_add_notice("LLVM's ${library}" "${PTEC_ZIG_LIBRARIES}/${library}/LICENSE.TXT")
    endforeach()
    if(WIN32)
      ptec_add_notice("MinGW-w64" "${PTEC_ZIG_LIBRARIES}/libc/mingw/COPYING")
    endif()
  endif()

  file(WRITE "${PROJECT_BINARY_DIR}/NOTICES.txt" "${notices}")
endblock()
