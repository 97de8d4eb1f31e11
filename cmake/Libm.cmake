# musl's elementary functions under a ptec_ prefix. Hosts' own libms differ in the last bit,
# and folded constants must be the same bytes everywhere.

set(libm_files
  acos acosh asin asinh atan atan2 atanh cos cosh erf exp exp2 expm1 hypot j0 j1 lgamma_r log log10 log1p log2
  pow sin sinh tan tanh
  __cos __sin __tan __rem_pio2 __rem_pio2_large __expo2
  __math_divzero __math_invalid __math_oflow __math_uflow __math_xflow)
set(libm_tables exp_data log_data log2_data pow_data)

set(prelude "#include <math.h>\n#define hidden\n#define weak_alias(from, to)\n")
foreach(name IN LISTS libm_files ITEMS erfc y0 y1 __lgamma_r __sinl __cosl __tanl __exp_data __log_data __log2_data __pow_log_data)
  string(APPEND prelude "#define ${name} ptec_${name}\n")
endforeach()
foreach(name cos exp expm1 log log1p sin)
  string(APPEND prelude "double ${name}(double);\n")
endforeach()
string(APPEND prelude "double atan(double), erfc(double);\n")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/libm/prelude.h" CONTENT "${prelude}")
# Copied alone, so that musl's other internal headers cannot shadow the host's.
file(COPY "${PTEC_MUSL_SOURCE}/src/internal/libm.h" "${PTEC_MUSL_SOURCE}/arch/generic/fp_arch.h"
  DESTINATION "${PROJECT_BINARY_DIR}/libm")
if(WIN32 OR APPLE) # They lack these two headers.
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/libm/features.h" CONTENT "")
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/libm/endian.h" CONTENT [[
#define __BYTE_ORDER __BYTE_ORDER__
#define __LITTLE_ENDIAN __ORDER_LITTLE_ENDIAN__
#define __BIG_ENDIAN __ORDER_BIG_ENDIAN__
]])
endif()

set(libm_sources ${libm_files} ${libm_tables})
list(TRANSFORM libm_sources REPLACE ".+" "${PTEC_MUSL_SOURCE}/src/math/\\0.c")
add_library(ptec_libm STATIC ${libm_sources})
# The C library exports every other name with that prefix.
set_target_properties(ptec_libm PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(ptec_libm PRIVATE "${PROJECT_BINARY_DIR}/libm")
target_compile_options(ptec_libm PRIVATE -w -ffp-contract=off -fno-builtin -include "${PROJECT_BINARY_DIR}/libm/prelude.h")
