# Builds the examples in a project that fetches ptec from PTEC_GIT_URL.
cmake_minimum_required(VERSION 3.28)
project(ptec_user LANGUAGES CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(ptec GIT_REPOSITORY "${PTEC_GIT_URL}" GIT_TAG main EXCLUDE_FROM_ALL)
FetchContent_MakeAvailable(ptec)
if(TARGET ptec_tests OR EXISTS "${PROJECT_BINARY_DIR}/CPackConfig.cmake")
  message(FATAL_ERROR "ptec has added its tests or its packaging to this project")
endif()

add_subdirectory(examples)
