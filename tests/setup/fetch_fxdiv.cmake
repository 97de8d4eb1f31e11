# For tools/suites/setup: fetches one library, and prints its folder.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Sources.cmake")

ptec_use_sources(fxdiv)
message(STATUS "${PTEC_FXDIV_SOURCE}")
