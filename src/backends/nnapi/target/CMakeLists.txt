ptec_layer(nnapi_target FOLDER . USES ptec_partition ptec_xnnpack_target)
