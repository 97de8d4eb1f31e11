# Every library that ptec compiles or includes. FetchSource.cmake explains the fields.
include("${CMAKE_CURRENT_LIST_DIR}/FetchSource.cmake")

ptec_declare_source(xnnpack
  UPSTREAM https://github.com/google/XNNPACK/archive/4ea82e595b36106653175dcb04b2aa532660d0d8.tar.gz
  DEBIAN xnnpack
  LICENSE LICENSE
  PATHS bench/models cmake/gen include src
  HASH d7061774f5489fed5d1da4691527ea2081feb734817823b72d5c1f7c79120efa)

ptec_declare_source(pthreadpool
  UPSTREAM https://github.com/Maratyszcza/pthreadpool/archive/560c60d342a76076f0557a3946924c6478470044.tar.gz
  DEBIAN pthreadpool
  LICENSE LICENSE
  PATHS CMakeLists.txt include src
  HASH 5328d26c2ac7a44af492803ec5aaa2ee81277021aa30ecb701bad3aaff256f4b)

ptec_declare_source(fxdiv
  UPSTREAM https://github.com/Maratyszcza/FXdiv/archive/b408327ac2a15ec3e43352421954f5b1967701d1.tar.gz
  DEBIAN fxdiv
  LICENSE LICENSE
  PATHS CMakeLists.txt include
  HASH 5d10ef17461ace679d1fa1d29e557f7a2ebf1914d274296340e408c67f560c94)

ptec_declare_source(cpuinfo
  UPSTREAM https://github.com/pytorch/cpuinfo/archive/39ea79a3c132f4e678695c579ea9353d2bd29968.tar.gz
  DEBIAN cpuinfo
  LICENSE LICENSE
  PATHS CMakeLists.txt cmake include libcpuinfo.pc.in src
  HASH 2f1cd21007f4c70df1e3d207f3656979450b357f2dd8eb97b9798c878154f666)

ptec_declare_source(libdeflate
  UPSTREAM https://github.com/ebiggers/libdeflate/archive/refs/tags/v1.23.tar.gz
  DEBIAN libdeflate
  LICENSE COPYING
  PATHS common_defs.h lib libdeflate.h
  HASH 83b2b54a349a5f64334b3240962b02d23f2a0a4dc9ad05bd212d4dd81f135cb3)

ptec_declare_source(yyjson
  UPSTREAM https://github.com/ibireme/yyjson/archive/refs/tags/0.10.0.tar.gz
  DEBIAN yyjson
  LICENSE LICENSE
  PATHS src/yyjson.c src/yyjson.h
  HASH ccb76d90f45eb3216894d3fc0918ccffab78567f892aa53ed14cd7a7e5a527d9)

ptec_declare_source(musl
  UPSTREAM https://musl.libc.org/releases/musl-1.2.5.tar.gz
  DEBIAN musl
  LICENSE COPYRIGHT
  PATHS arch/generic/fp_arch.h src/internal/libm.h src/math
  HASH 2aeb78143b32c51ad322837991974f5427108a54fafec52ee6ffcfd84e2328f7)

ptec_declare_source(pocketfft
  UPSTREAM https://github.com/mreineck/pocketfft/archive/33ae5dc94c9cdc7f1c78346504a85de87cadaa12.tar.gz
  DEBIAN numpy
  DEBIAN_FOLDER numpy/fft/pocketfft
  LICENSE LICENSE.md
  PATHS pocketfft_hdronly.h
  HASH 7f49a3eb1bf417da094190182af674e9b23ba520d14f771d26f2226627c94938)

ptec_declare_source(fmt
  UPSTREAM https://github.com/fmtlib/fmt/archive/refs/tags/10.1.1.tar.gz
  DEBIAN fmtlib
  LICENSE LICENSE.rst
  PATHS include/fmt
  HASH fa7bb1b63b6668f74c32abe0a89a387107dbd460649f631723b55df5d3e4fd77)

ptec_declare_source(xxhash
  UPSTREAM https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.3.tar.gz
  DEBIAN xxhash
  LICENSE LICENSE
  PATHS xxhash.h
  HASH f80ea96517c9934dc3b24b15e007a7dbf433582364727fb295f6de9e939e30df)

ptec_declare_source(flatbuffers
  UPSTREAM https://github.com/google/flatbuffers/archive/refs/tags/v23.5.26.tar.gz
  DEBIAN flatbuffers
  LICENSE LICENSE
  PATHS include/flatbuffers src/code_generators.cpp src/idl_gen_cpp.cpp src/idl_gen_cpp.h src/idl_parser.cpp src/util.cpp
  HASH 1628258bb8a31bf1a6bd13cc204c1ea177f6f22533633e1e262cebf72c085a2a)

ptec_declare_source(doctest
  UPSTREAM https://github.com/doctest/doctest/archive/refs/tags/v2.4.11.tar.gz
  DEBIAN doctest
  LICENSE LICENSE.txt
  PATHS doctest/doctest.h
  HASH be476bdf84594832429ad88deafaf616413c6d6fa8be1c376efef143374fb15d)
