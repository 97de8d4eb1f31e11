# What other projects link: ptec::runtime, ptec::compiler and, with LibTorch, ptec::libtorch. They carry our include
# folders, but not our warnings or floating-point options.

function(ptec_sdk_target name)
  add_library(ptec_sdk_${name} INTERFACE)
  add_library(ptec::${name} ALIAS ptec_sdk_${name})
  foreach(library IN LISTS ARGN)
    target_link_libraries(ptec_sdk_${name} INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
  set_target_properties(ptec_sdk_${name} PROPERTIES PTEC_LIBRARIES "${ARGN}")
  target_include_directories(ptec_sdk_${name} INTERFACE "${PROJECT_SOURCE_DIR}/include" "${PTEC_FMT_SOURCE}/include")
  target_compile_features(ptec_sdk_${name} INTERFACE cxx_std_20)
endfunction()

ptec_sdk_target(runtime ptec_generation ptec_files)
ptec_sdk_target(compiler ptec_service ptec_files)
if(PTEC_LIBTORCH)
  ptec_sdk_target(libtorch ptec_recorder ptec_service ptec_files)
  target_link_libraries(ptec_sdk_libtorch INTERFACE ptec_torch_libraries)
endif()
