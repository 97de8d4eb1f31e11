# Each layer uses only those above it in this file.

ptec_layer(support HOT USES ptec_yyjson ptec_deflate ptec_libm pthreadpool)
ptec_layer(ops HOT USES ptec_support)
