# The extension module ptec._core. `pip install .` puts it in a wheel, beside the folder ptec. `tools/build python`
# leaves the whole package in the build folder's python/, for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
block()
  set(CMAKE_UNITY_BUILD OFF) # For nanobind's own library.
  nanobind_add_module(ptec_python STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
endblock()
target_link_libraries(ptec_python PRIVATE ptec_native)
target_compile_definitions(ptec_python PRIVATE PTEC_VERSION="${PROJECT_VERSION}")
set(package "${PROJECT_BINARY_DIR}/python/ptec")
set_target_properties(ptec_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON LIBRARY_OUTPUT_DIRECTORY "${package}")

# PyTorch has an XNNPACK of its own, in the same process.
if(APPLE)
  target_link_options(ptec_python PRIVATE LINKER:-exported_symbol,_PyInit__core)
elseif(NOT WIN32)
  target_link_options(ptec_python PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()

if(SKBUILD)
  install(TARGETS ptec_python DESTINATION ptec COMPONENT python)
  if(LINUX) # conda's compilers add their own folder to the search path, which must not travel with a wheel.
    install(CODE [[file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/ptec/$<TARGET_FILE_NAME:ptec_python>")]] COMPONENT python)
  endif()
  # The hash map that nanobind includes has its license only at the head of each file.
  file(READ "${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h" robin_map)
  string(REGEX REPLACE "#ifndef.*" "" robin_map "${robin_map}")
  file(READ "${nanobind_DIR}/../../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE" nanobind)
  file(WRITE "${PROJECT_BINARY_DIR}/NOTICES-nanobind.txt" "${nanobind}\n${robin_map}")
  install(FILES "${PROJECT_BINARY_DIR}/NOTICES.txt" "${PROJECT_BINARY_DIR}/NOTICES-nanobind.txt"
    DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT python)
else()
  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/ptec" ptec/*.*)
  file(MAKE_DIRECTORY "${package}")
  foreach(file IN LISTS files)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/ptec/${file}" "${package}/${file}" SYMBOLIC)
  endforeach()
endif()
