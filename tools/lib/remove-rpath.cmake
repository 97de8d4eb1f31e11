# cmake -DFILE=PATH -P remove-rpath.cmake: takes the search path for libraries out of an ELF file.
file(RPATH_REMOVE FILE "${FILE}")
