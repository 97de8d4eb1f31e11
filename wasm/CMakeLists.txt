# Four modules come from one compilation: with or without the compiler, and with plain or relaxed SIMD.

set(package "${PROJECT_BINARY_DIR}/package")

add_subdirectory(system)

function(ptec_objects name)
  cmake_parse_arguments(objects "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} OBJECT ${objects_SOURCES})
  target_link_libraries(${name} PUBLIC ${objects_USES})
  ptec_compile_for_size(${name})
endfunction()

ptec_layer(drivers SOURCES core/no_drivers.cpp)
ptec_objects(ptec_wasm_base SOURCES core/files.cpp core/requests.cpp core/runtime_requests.cpp core/system.cpp
  USES ptec_session)
ptec_objects(ptec_wasm_full SOURCES core/command_line.cpp core/compiler_requests.cpp core/graph_requests.cpp
  core/script.cpp USES ptec_cli)
ptec_objects(ptec_wasm_runtime SOURCES core/no_compiler.cpp USES ptec_session)

function(ptec_module name objects xnnpack)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ptec_wasm_base ${objects} ${xnnpack} ptec_wasm_system)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY "${package}/modules")
  target_link_options(${name} PRIVATE
    # The linker's output as it is: src/engine loads it, so there is no JavaScript to generate.
    --oformat=bare -Wno-experimental --no-entry -fwasm-exceptions
    # The libc that locks malloc but leaves starting threads to us.
    -sWASM_WORKERS
    # src/engine/build.ts makes a memory of these sizes.
    -sINITIAL_MEMORY=16MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
    # With the stack below the data, an overflow traps instead of overwriting.
    -sSTACK_SIZE=4MB -Wl,--stack-first
    $<$<CONFIG:Release>:-Wl,--strip-all,--compress-relocations>)
endfunction()

ptec_module(ptec-simd ptec_wasm_full XNNPACK)
ptec_module(ptec-relaxed-simd ptec_wasm_full XNNPACK_relaxed)
ptec_module(runtime-simd ptec_wasm_runtime XNNPACK)
ptec_module(runtime-relaxed-simd ptec_wasm_runtime XNNPACK_relaxed)

find_program(PTEC_TSC tsc HINTS "${PROJECT_SOURCE_DIR}/node_modules/.bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
file(GLOB_RECURSE typescript CONFIGURE_DEPENDS src/*.ts)
add_custom_command(OUTPUT "${package}/lib/engine/engine.js"
  COMMAND ${CMAKE_COMMAND} -E rm -rf "${package}/lib"
  COMMAND ${PTEC_TSC} --project "${CMAKE_CURRENT_SOURCE_DIR}" --outDir "${package}/lib" --noEmitOnError
  DEPENDS ${typescript} tsconfig.json ../tsconfig.json
  COMMENT "Compiling the package's TypeScript")
add_custom_target(ptec_package ALL DEPENDS "${package}/lib/engine/engine.js")
configure_file(../LICENSE "${package}/LICENSE" COPYONLY)
configure_file("${PROJECT_BINARY_DIR}/NOTICES.txt" "${package}/NOTICES.txt" COPYONLY)
configure_file(package.json "${package}/package.json" COPYONLY)
configure_file(bin/ptec.js "${package}/bin/ptec.js" COPYONLY)
