# A strict NNAPI for tests. It links nothing of ptec, so that it can judge ptec's models.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(neuralnetworks SHARED ${sources})
target_compile_options(neuralnetworks PRIVATE -O2 -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
set_target_properties(neuralnetworks PROPERTIES PREFIX lib SUFFIX .so # Android's name, on every system.
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/nnapi-host" RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/nnapi-host")
if(LINUX)
  target_link_options(neuralnetworks PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()
