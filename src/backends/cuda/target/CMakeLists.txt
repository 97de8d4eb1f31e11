ptec_layer(cuda_target FOLDER . USES ptec_codegen ptec_xnnpack_target ptec_drivers)
