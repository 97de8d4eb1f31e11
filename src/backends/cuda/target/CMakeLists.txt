ptec_layer(cuda_target FOLDER . USES ptec_codegen ptec_drivers)
