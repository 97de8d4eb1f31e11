# Four modules come from one compilation: with or without the compiler, and with plain or relaxed SIMD.

set(package "${PROJECT_BINARY_DIR}/package")

find_program(PTEC_EMSCRIPTEN_PYTHON NAMES python3 python REQUIRED)
add_subdirectory(system)

function(ptec_objects name)
  cmake_parse_arguments(objects "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} OBJECT ${objects_SOURCES})
  target_link_libraries(${name} PUBLIC ${objects_USES})
  ptec_compile_for_size(${name})
endfunction()

ptec_layer(drivers SOURCES core/no_drivers.cpp)
ptec_objects(ptec_wasm_base SOURCES core/files.cpp core/requests.cpp core/runtime_requests.cpp core/system.cpp
  USES ptec_generation)
ptec_objects(ptec_wasm_full SOURCES core/command_line.cpp core/compiler_requests.cpp core/graph_requests.cpp
  core/js_tokenizer.cpp core/script.cpp USES ptec_cli)
ptec_objects(ptec_wasm_runtime SOURCES core/no_compiler.cpp USES ptec_session)

execute_process(COMMAND "${EMSCRIPTEN_ROOT_PATH}/em-config" BINARYEN_ROOT
  OUTPUT_VARIABLE binaryen OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(PTEC_WASM_OPT wasm-opt HINTS "${binaryen}/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
execute_process(COMMAND "${EMSCRIPTEN_ROOT_PATH}/em-config" LLVM_ROOT OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(PTEC_WASM_OBJDUMP llvm-objdump HINTS "${llvm}" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(features simd relaxed-simd threads exception-handling bulk-memory sign-ext nontrapping-float-to-int
  mutable-globals multivalue reference-types)
list(TRANSFORM features PREPEND --enable-)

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
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    # Templates leave many functions that are the same, which the linker cannot merge. The level makes the pass repeat.
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${PTEC_WASM_OPT} ${features} --optimize-level=3 --duplicate-function-elimination
        $<TARGET_FILE:${name}> -o $<TARGET_FILE:${name}>
      COMMAND ${PTEC_EMSCRIPTEN_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/system/pad_indirect_calls.py" ${PTEC_WASM_OBJDUMP}
        $<TARGET_FILE:${name}>)
  endif()
endfunction()

ptec_module(ptec-simd ptec_wasm_full XNNPACK)
ptec_module(ptec-relaxed-simd ptec_wasm_full XNNPACK_relaxed)
ptec_module(runtime-simd ptec_wasm_runtime XNNPACK)
ptec_module(runtime-relaxed-simd ptec_wasm_runtime XNNPACK_relaxed)

find_program(PTEC_TSC tsc HINTS "${PROJECT_SOURCE_DIR}/node_modules/.bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(libraries "${PROJECT_SOURCE_DIR}/node_modules/@huggingface")
file(GLOB_RECURSE typescript CONFIGURE_DEPENDS src/*.ts)
add_custom_command(OUTPUT "${package}/lib/engine/engine.js"
  COMMAND ${CMAKE_COMMAND} -E rm -rf "${package}/lib"
  COMMAND ${PTEC_TSC} --project "${CMAKE_CURRENT_SOURCE_DIR}" --outDir "${package}/lib" --noEmitOnError
  COMMAND ${CMAKE_COMMAND} -E make_directory "${package}/lib/text/libraries"
  COMMAND ${CMAKE_COMMAND} -E copy "${libraries}/tokenizers/dist/tokenizers.mjs" "${package}/lib/text/libraries/tokenizers.js"
  COMMAND ${CMAKE_COMMAND} -E copy "${libraries}/jinja/dist/index.js" "${package}/lib/text/libraries/jinja.js"
  DEPENDS ${typescript} tsconfig.json ../tsconfig.json ../package-lock.json
  COMMENT "Compiling the package's TypeScript")
add_custom_target(ptec_package ALL DEPENDS "${package}/lib/engine/engine.js")
configure_file(../LICENSE "${package}/LICENSE" COPYONLY)
file(READ "${PROJECT_BINARY_DIR}/NOTICES.txt" notices)
string(REPEAT "=" 80 rule)
foreach(library tokenizers jinja)
  file(READ "${libraries}/${library}/LICENSE" license)
  string(APPEND notices "\n${rule}\n@huggingface/${library}\n${rule}\n\n${license}")
endforeach()
file(WRITE "${package}/NOTICES.txt" "${notices}")
configure_file(package.json "${package}/package.json" @ONLY)
configure_file(bin/ptec.js "${package}/bin/ptec.js" COPYONLY)
