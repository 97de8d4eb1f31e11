# A toolchain file for Windows on x86-64 and macOS on arm64, as CMAKE_SYSTEM_NAME says. Zig brings clang, a linker and
# both systems' C and C++ libraries. It and LLVM's tools are in the conda-forge environment at $PTEC_CROSS.
if(CMAKE_SYSTEM_NAME STREQUAL "Windows")
  set(CMAKE_SYSTEM_PROCESSOR x86_64)
  set(target x86_64-windows-gnu)
else()
  set(CMAKE_SYSTEM_PROCESSOR arm64)
  set(target aarch64-macos.12.0)
  set(CMAKE_INSTALL_NAME_TOOL "$ENV{PTEC_CROSS}/bin/llvm-install-name-tool")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_NAME)

set(zig "${CMAKE_CURRENT_LIST_DIR}/../tools/lib/zig")
set(CMAKE_C_COMPILER "${zig}" cc ${target})
set(CMAKE_ASM_COMPILER "${zig}" cc ${target})
set(CMAKE_CXX_COMPILER "${zig}" c++ ${target})
set(PTEC_ZIG_LIBRARIES "$ENV{PTEC_CROSS}/lib/zig")
set(CMAKE_RC_COMPILER "$ENV{PTEC_CROSS}/bin/llvm-rc")
foreach(tool AR NM RANLIB STRIP)
  string(TOLOWER ${tool} name)
  set(CMAKE_${tool} "$ENV{PTEC_CROSS}/bin/llvm-${name}" CACHE FILEPATH "")
endforeach()

# Zig has a cache of its own, and takes neither precompiled headers nor the linker's dependency files.
set(CMAKE_C_COMPILER_LAUNCHER "" CACHE STRING "")
set(CMAKE_CXX_COMPILER_LAUNCHER "" CACHE STRING "")
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
