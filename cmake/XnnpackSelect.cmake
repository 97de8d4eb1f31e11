# A script that the build runs. It writes BATCH, which includes those kernels of INSTRUCTION_SET that the object
# files CALLERS refer to. So XNNPACK's own #if lines decide, and a kernel that is wrongly left out is a link error.
# SOURCE is XNNPACK's folder, and NM the program that lists symbols.

cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/XnnpackBatch.cmake")

execute_process(COMMAND "${NM}" -u ${CALLERS} OUTPUT_VARIABLE undefined COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "xnn_[A-Za-z0-9_]+" wanted "${undefined}")

include("${SOURCE}/cmake/gen/${INSTRUCTION_SET}_microkernels.cmake")
string(TOUPPER "PROD_${INSTRUCTION_SET}_MICROKERNEL_SRCS" candidates)
set(selected "")
foreach(file IN LISTS ${candidates})
  file(STRINGS "${SOURCE}/${file}" definitions REGEX "^void xnn_")
  string(REGEX MATCHALL "xnn_[A-Za-z0-9_]+" kernels "${definitions}")
  foreach(kernel IN LISTS kernels)
    if(kernel IN_LIST wanted)
      list(APPEND selected "${SOURCE}/${file}")
      break()
    endif()
  endforeach()
endforeach()
ptec_write_batch("${BATCH}" SOURCES ${selected})
