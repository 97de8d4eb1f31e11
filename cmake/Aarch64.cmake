# A toolchain file: clang, with the C and C++ libraries of the conda-forge environment at $PTEC_AARCH64.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT "$ENV{PTEC_AARCH64}/aarch64-conda-linux-gnu/sysroot")
foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET aarch64-conda-linux-gnu)
  set(CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN "$ENV{PTEC_AARCH64}")
endforeach()
set(CMAKE_LINKER_TYPE LLD)
