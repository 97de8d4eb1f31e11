# Instruments ptec's own code, which then checks the standard library's preconditions too.

set(PTEC_SANITIZE "" CACHE STRING "`address` (with undefined behaviour, and coverage for fuzzing) or `thread`")

if(PTEC_SANITIZE STREQUAL "address")
  set(checks -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr)
  # It reads weights at the sizes that a file gives. XNNPACK's kernels read past the end by design.
  target_compile_options(XNNPACK_core PRIVATE -fsanitize=address)
elseif(PTEC_SANITIZE STREQUAL "thread")
  set(checks -fsanitize=thread)
  # Or its synchronization would go unseen.
  target_compile_options(pthreadpool PRIVATE ${checks})
else()
  return()
endif()
target_compile_options(ptec_options INTERFACE ${checks} -fno-sanitize-recover=all -O1 -gline-tables-only)
target_compile_definitions(ptec_options INTERFACE _GLIBCXX_ASSERTIONS)
target_link_options(ptec_options INTERFACE ${checks})
