# Builds the examples in a project that fetches ptec from PTEC_GIT_URL.
cmake_minimum_required(VERSION 3.28)
project(ptec_user LANGUAGES CXX)
enable_testing()

include(FetchContent)
# Laid out like a checkout, for compile-like-checkout.sh.
FetchContent_Declare(ptec GIT_REPOSITORY "${PTEC_GIT_URL}" GIT_TAG main EXCLUDE_FROM_ALL
  SOURCE_DIR "${PROJECT_BINARY_DIR}/ptec" BINARY_DIR "${PROJECT_BINARY_DIR}/ptec/build/native"
  PATCH_COMMAND "${CMAKE_COMMAND}" -E make_directory build/native) # Cloning removes it.
FetchContent_MakeAvailable(ptec)
if(TARGET ptec_tests OR EXISTS "${PROJECT_BINARY_DIR}/CPackConfig.cmake")
  message(FATAL_ERROR "ptec has added its tests or its packaging to this project")
endif()

add_subdirectory(examples)
