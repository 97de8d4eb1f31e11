# Provides ptec_wasm_system: the C and C++ libraries for the modules.
#
# Left alone, Emscripten compiles all 1,300 files of its libraries at the first link, which takes minutes. A release
# build compiles only those that are listed here. If a link reports an undefined symbol of the C or C++ library, add
# the file that defines it. It is under system/lib in Emscripten's folder, and usually has the function's name.

add_library(ptec_wasm_system INTERFACE)
# Other builds use more of the libraries, and other versions name their files differently. They get them whole.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR NOT EMSCRIPTEN_VERSION VERSION_EQUAL 4.0.9)
  return()
endif()

target_link_options(ptec_wasm_system INTERFACE -nodefaultlibs)

# ptec_system_library(NAME [WHOLE_ARCHIVE] [FILES stems...])
# NAME is Emscripten's, with the suffixes that the modules' link options select. Without FILES it is built in full.
function(ptec_system_library name)
  cmake_parse_arguments(library "WHOLE_ARCHIVE" "" "FILES" ${ARGN})
  set(archive "${CMAKE_CURRENT_BINARY_DIR}/${name}.a")
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/build_library.py")
  add_custom_command(OUTPUT "${archive}"
    COMMAND "${PTEC_EMSCRIPTEN_PYTHON}" "${script}" --emscripten "${EMSCRIPTEN_ROOT_PATH}" --library ${name}
      --output "${archive}" ${library_FILES}
    DEPENDS "${script}"
    COMMENT "Building Emscripten's ${name}"
    VERBATIM)
  target_sources(ptec_wasm_system PRIVATE "${archive}")
  if(library_WHOLE_ARCHIVE)
    target_link_libraries(ptec_wasm_system INTERFACE -Wl,--whole-archive "${archive}" -Wl,--no-whole-archive)
  else()
    target_link_libraries(ptec_wasm_system INTERFACE "${archive}")
  endif()
endfunction()

set(math
  atan2f atanf cbrtf ceil ceilf copysignl cosf erf erff exp exp2 exp2f expf expm1f fabs fabsf fabsl floor floorf
  fmax fmaxf fmin fminf fmod fmodf fmodl frexp frexpf ilogb ilogbf ldexp ldexpf llrint llround log log2 log2f logf lrint
  lrintf lround lroundf nearbyint nearbyintf nextafter nextafterf pow powf rint rintf round roundf scalbn scalbnf
  scalbnl sinf sqrt sqrtf tanhf trunc truncf)
set(math_internals
  __cosdf __fpclassifyl __math_divzero __math_divzerof __math_invalid __math_invalidf __math_oflow __math_oflowf
  __math_uflow __math_uflowf __math_xflow __math_xflowf __rem_pio2_large __rem_pio2f __sindf
  exp2f_data exp_data log2_data log2f_data log_data logf_data pow_data powf_data)
set(text
  isalnum isalpha isspace isxdigit memchr memcmp snprintf strchr strchrnul strcmp strerror strerror_r strlen strncmp
  strnlen strtod strtol tolower toupper vsnprintf wcrtomb wctomb wmemchr)
set(text_internals __lockfile __toread __towrite __uflow floatscan fwrite intscan shgetc vfprintf)
set(process
  __errno_location abort aligned_alloc default_attr emscripten_get_heap_size emscripten_memcpy
  emscripten_memcpy_bulkmem emscripten_memset getpid libc library_pthread_stub pthread_self_stub qsort qsort_nr
  sysconf)

# In the order in which Emscripten links them.
ptec_system_library(libstubs)
ptec_system_library(libnoexit)
ptec_system_library(libc-ww FILES ${math} ${math_internals} ${text} ${text_internals} ${process})
ptec_system_library(libdlmalloc-ww)
ptec_system_library(libcompiler_rt-legacysjlj-ww FILES
  __trap addtf3 ashlti3 ashrti3 comparetf2 divtf3 extenddftf2 extendsftf2 floatsitf floatunsitf fp_mode lshrti3 multf3
  multi3 stack_limits stack_ops subtf3 trunctfdf2 trunctfsf2 udivmodti4 udivti3 umodti3)
ptec_system_library(libc++-ww-legacyexcept FILES
  algorithm call_once condition_variable condition_variable_destructor error_category exception functional hash memory
  mutex mutex_destructor new new_helpers optional stdexcept string system_error thread variant vector)
ptec_system_library(libc++abi-ww-legacyexcept FILES
  abort_message cxa_aux_runtime cxa_default_handlers cxa_exception cxa_exception_storage cxa_handlers cxa_personality
  cxa_virtual fallback_malloc private_typeinfo stdlib_exception stdlib_stdexcept stdlib_typeinfo)
ptec_system_library(libunwind-ww-legacyexcept)
# Nothing refers to its constructor, which sets up the main thread.
ptec_system_library(libwasm_workers WHOLE_ARCHIVE)
